; inherits: c

(lambda_expression) @function
(catch_clause) @scope

(lambda_expression
  declarator: (_ parameters: (_ (parameter_declaration declarator: (_) @bind))) body: (_) @within)
(optional_parameter_declaration declarator: (_) @bind)
(for_range_loop declarator: (_) @bind body: (_) @within)

[(reference_declarator) (structured_binding_declarator)] @pattern

(qualified_identifier name: (identifier) @member)
(destructor_name (_) @member)

[(field_declaration_list) (using_declaration)] @pin
