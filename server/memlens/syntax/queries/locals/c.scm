(function_definition) @function
[
  (compound_statement) (for_statement) (if_statement) (while_statement) (switch_statement)
  (abstract_function_declarator)
] @scope
; The parameters of a prototype, or of a pointer to a function, live only there.
(function_declarator declarator: (parenthesized_declarator) parameters: (_) @scope)
(declaration declarator: [(function_declarator) @scope (_ declarator: (function_declarator) @scope)])
(parameter_declaration declarator: (function_declarator) @scope)

(parameter_declaration declarator: (_) @bind)
(declaration declarator: (_) @bind)

[(init_declarator) (pointer_declarator) (array_declarator)] @pattern
(init_declarator value: (_) @skip)
(array_declarator size: (_) @skip)

(declaration (storage_class_specifier) @storage (#eq? @storage "extern")) @pin
; The grammar may take a variable for a type, as in `(size) * 2` or `T cells(rows * columns);`.
(type_identifier) @pin
(declaration declarator: (function_declarator) @pin)
[(preproc_call) (enumerator)] @pin
[(preproc_def value: (_) @macro) (preproc_function_def value: (_) @macro)]
[(preproc_def name: (_) @pin) (preproc_function_def name: (_) @pin)]
(preproc_ifdef name: (_) @pin)
(preproc_if condition: (_) @pin)
