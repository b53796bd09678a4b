; inherits: javascript

(type_arguments ["," ">"] @data)
(array_type "]" @data)
(tuple_type ["," "]"] @data)
(object_type ["," ";" "}"] @data)

(function_type "=>" @expression)

(type_alias_declaration ["=" ";"] @simple)

(type_parameters ["," ">"] @compound)
