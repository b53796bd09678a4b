(array ["," "]"] @data)
(hash ["," "}"] @data)
(pair ["=>" ":"] @data)
[(string) (string_array) (symbol_array) (delimited_symbol) (interpolation)] @data.last
(element_reference ["," "]"] @data)

(argument_list ["," ")"] @expression)
(parenthesized_statements ")" @expression)
(conditional ":" @expression)
(block "}" @expression)
(lambda_parameters ["," ")"] @expression)

(left_assignment_list "," @simple)
(destructured_left_assignment ["," ")"] @simple)

(_ "end" @compound)
(in "in" @compound)
(when "," @compound)
(exceptions "," @compound)
(exception_variable "=>" @compound)
(block_parameters "," @compound)
(block_parameters) @compound.last
(method_parameters ["," ")"] @compound)
