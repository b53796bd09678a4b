[
  (method_declaration) (constructor_declaration) (compact_constructor_declaration)
  (lambda_expression)
] @function
[(block) (for_statement) (switch_block) (catch_clause)] @scope

(formal_parameter name: (_) @bind)
(spread_parameter (variable_declarator name: (_) @bind))
(catch_formal_parameter name: (_) @bind)
(lambda_expression parameters: [(identifier) (inferred_parameters)] @bind)
(local_variable_declaration declarator: (_ name: (_) @bind))
(enhanced_for_statement name: (_) @bind body: (_) @within)
(try_with_resources_statement (resource_specification (resource name: (_) @bind)) body: (_) @within)

(inferred_parameters) @pattern

(field_access field: (_) @member)
(method_invocation name: (_) @member)
(method_declaration name: (_) @member)
(method_reference "::" (identifier) @member)
(element_value_pair key: (_) @member)
[(labeled_statement (identifier) @member) (break_statement (_) @member) (continue_statement (_) @member)]

; A record, or a framework that reads an annotation, may need these names.
(record_declaration body: (_ (constructor_declaration parameters: (_) @pin)))
(formal_parameter (modifiers [(annotation) (marker_annotation)]) name: (_) @pin)
(switch_label (identifier) @pin)
; An inherited field can hide a variable here.
[(class_body) (record_declaration) (enum_body)] @pin
