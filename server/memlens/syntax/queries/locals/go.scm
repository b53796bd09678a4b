[(function_declaration) (method_declaration) (func_literal)] @function
[
  (block) (if_statement) (for_statement) (expression_switch_statement) (type_switch_statement)
  (expression_case) (type_case) (communication_case) (default_case) (function_type) (method_elem)
] @scope

(parameter_list (_ name: (_) @bind)) @after
(short_var_declaration left: (_) @bind) @after
(var_spec name: (identifier) @bind) @after
(const_spec name: (identifier) @bind) @after
(range_clause left: (_) @bind ":=") @after
(receive_statement left: (_) @bind ":=") @after
(type_switch_statement alias: (_) @bind value: (_) @after)

(expression_list) @pattern

(function_declaration name: (_) @member)
; Only types can tell a struct's field from a variable that is a map's key.
(keyed_element . (literal_element (identifier) @pin))
; Nor can the grammar know whether the names in `f[x](y)` are types.
[(generic_type) (type_arguments)] @pin
