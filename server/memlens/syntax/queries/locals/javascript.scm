[
  (function_declaration) (generator_function_declaration) (function_expression)
  (generator_function) (arrow_function) (method_definition)
] @function
[
  (statement_block) (for_statement) (for_in_statement) (switch_body) (catch_clause)
] @scope

(formal_parameters (_) @bind)
(arrow_function parameter: (_) @bind)
(catch_clause parameter: (_) @bind)
(lexical_declaration (variable_declarator name: (_) @block))
(variable_declaration (variable_declarator name: (_) @hoist))
(for_in_statement kind: ["let" "const"] left: (_) @block)
(for_in_statement kind: "var" left: (_) @hoist)

[
  (array_pattern) (object_pattern) (pair_pattern) (assignment_pattern)
  (rest_pattern)
] @pattern
(assignment_pattern right: (_) @skip)

[(shorthand_property_identifier) (shorthand_property_identifier_pattern)] @pin
; A function or class takes its `name` from these.
[
  (function_declaration name: (_) @pin) (generator_function_declaration name: (_) @pin)
  (function_expression name: (_) @pin) (generator_function name: (_) @pin)
  (class_declaration name: (_) @pin) (class name: (_) @pin)
]
(variable_declarator name: (_) @pin value: [(function_expression) (arrow_function) (class)])

(with_statement) @reflect
(call_expression function: (identifier) @reflect (#eq? @reflect "eval"))

; The case of a JSX tag's name decides whether it is a variable. Not every grammar has these nodes.
(_ "<" name: (identifier) @pin)
