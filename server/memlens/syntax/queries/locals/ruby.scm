[(method) (singleton_method)] @closed
[(block) (do_block) (lambda)] @scope

[(method_parameters (_) @bind) (block_parameters (_) @bind) (lambda_parameters (_) @bind)]
(assignment left: (_) @bind)
(operator_assignment left: (_) @bind)
(for pattern: (_) @bind)
(exception_variable (_) @bind)

[
  (left_assignment_list) (destructured_left_assignment) (rest_assignment) (destructured_parameter)
  (optional_parameter) (splat_parameter) (hash_splat_parameter) (block_parameter)
] @pattern
(optional_parameter value: (_) @skip)

(call method: (_) @member)
(scope_resolution name: (_) @member)
(method name: (_) @member)
(singleton_method name: (_) @member)
(setter name: (_) @member)

; The grammar reads `n -1` as a call, whether or not n is a variable.
(call !receiver method: (_) @pin)
(keyword_parameter name: (_) @pin)
(pair key: (_) @pin !value)
(keyword_pattern key: (_) @pin)
; A named group binds a variable.
((regex) @pin (#match? @pin "[(][?]<"))
[(class) (module) (singleton_class) (alias) (undef)] @pin

((identifier) @reflect
  (#any-of? @reflect "binding" "eval" "instance_eval" "class_eval" "module_eval" "local_variables"))
