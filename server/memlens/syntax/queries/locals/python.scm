[(function_definition) (lambda)] @function
(class_definition) @class

; Default values and annotations are evaluated outside the function.
(function_definition parameters: (_) @bind body: (_) @within)
(lambda parameters: (_) @bind body: (_) @within)
(assignment left: (_) @hoist)
(augmented_assignment left: (_) @hoist)
(for_statement left: (_) @hoist)
(named_expression name: (_) @hoist)
(as_pattern alias: (_) @hoist)
; So is a comprehension's first iterable.
(_ body: (_) . (for_in_clause right: (_) @outside) (for_in_clause left: (_) @bind)) @within
(_ body: (_) . (for_in_clause left: (_) @bind right: (_) @outside)) @within

[
  (parameters) (lambda_parameters) (typed_parameter) (default_parameter) (typed_default_parameter)
  (pattern_list) (tuple_pattern) (list_pattern) (list_splat_pattern) (dictionary_splat_pattern)
  (as_pattern_target)
] @pattern
(as_pattern_target [(tuple) (list)] @pattern)
(default_parameter value: (_) @skip)
(typed_default_parameter value: (_) @skip)

(attribute attribute: (_) @member)
(keyword_argument name: (_) @keyword)

[
  (import_statement) (import_from_statement) (global_statement) (nonlocal_statement) (case_pattern)
] @pin
(function_definition name: (_) @pin)
(class_definition name: (_) @pin)
(interpolation "=") @pin
; Parameters that only a keyword can reach.
(_ [(keyword_separator) (list_splat_pattern) (typed_parameter (list_splat_pattern))]
  [(identifier) @pin (typed_parameter . (identifier) @pin)
   (default_parameter name: (_) @pin) (typed_default_parameter name: (_) @pin)])
; A decorator, or pytest, may fill parameters by their names.
(function_definition name: (_) @test (#match? @test "^test") parameters: (_) @pin)
(decorated_definition
  (decorator) @decorator (#not-match? @decorator "staticmethod|classmethod|property|cache")
  definition: (function_definition parameters: (_) @pin))
; f(**{"size": 1})
(dictionary_splat (dictionary (pair key: (string (string_content) @keyword))))

(call function: (identifier) @reflect (#any-of? @reflect "eval" "exec" "locals"))
(call function: (identifier) @reflect (#any-of? @reflect "vars" "dir")
  arguments: (_) @empty (#eq? @empty "()"))
