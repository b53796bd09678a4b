(function_declaration body: (_)) @function
(method_declaration body: (_)) @function
(func_literal) @function
