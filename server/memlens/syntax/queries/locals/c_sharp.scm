[
  (method_declaration) (constructor_declaration) (destructor_declaration) (operator_declaration)
  (conversion_operator_declaration) (local_function_statement) (property_declaration)
  (indexer_declaration) (lambda_expression) (anonymous_method_expression)
] @function
[
  (block) (for_statement) (foreach_statement) (while_statement) (do_statement) (using_statement)
  (fixed_statement) (switch_section) (switch_expression_arm) (catch_clause) (accessor_declaration)
] @scope

(parameter name: (_) @bind)
(implicit_parameter) @bind
(variable_declarator name: (_) @bind)
(declaration_expression name: (_) @bind)
(declaration_pattern name: (_) @bind)
(catch_declaration name: (_) @bind)
(foreach_statement left: (_) @bind body: (_) @within)
(declaration_expression (parenthesized_variable_designation) @bind)

(parenthesized_variable_designation) @pattern

(member_access_expression name: (identifier) @member)
(member_binding_expression name: (identifier) @member)
(argument name: (_) @keyword)

; Types and members are identifiers too, and some members take their names from variables.
(_ type: (identifier) @pin)
[
  (qualified_name) (generic_name) (attribute) (query_expression) (with_initializer) (subpattern)
  (anonymous_object_creation_expression) (tuple_element) (goto_statement)
] @pin
(parameter (attribute_list) name: (_) @pin)
(initializer_expression (assignment_expression left: (_) @pin))
(tuple_expression (argument (identifier) @pin))
(labeled_statement . (identifier) @pin)
(invocation_expression function: (identifier) @call (#eq? @call "nameof")) @pin
