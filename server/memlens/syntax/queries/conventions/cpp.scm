; inherits: c

(template_argument_list ["," ">"] @data)

(lambda_capture_specifier ["," "]"] @expression)
(lambda_expression body: (_ "{" @expression))

(throw_statement ";" @simple)
(using_declaration ";" @simple)
(alias_declaration ["=" ";"] @simple)
(structured_binding_declarator ["," "]"] @simple)

(for_range_loop ["(" ":" ")"] @compound)
(try_statement body: (_ "{" @compound))
(catch_clause body: (_ "{" @compound))
(field_initializer_list "," @compound)
(template_parameter_list ["<" "," ">"] @compound)
