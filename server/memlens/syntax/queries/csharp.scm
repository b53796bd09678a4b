(method_declaration body: (_)) @function
(constructor_declaration body: (_)) @function
(destructor_declaration body: (_)) @function
(operator_declaration body: (_)) @function
(conversion_operator_declaration body: (_)) @function
(local_function_statement body: (_)) @function

; A property or indexer with code in it is one unit, under the name that a reader knows it by.
(property_declaration accessors: (accessor_list (accessor_declaration body: (_)))) @function
(property_declaration value: (arrow_expression_clause)) @function
(indexer_declaration accessors: (accessor_list (accessor_declaration body: (_)))) @function
(indexer_declaration value: (arrow_expression_clause)) @function
