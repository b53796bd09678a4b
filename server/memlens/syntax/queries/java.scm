(method_declaration body: (_)) @function
(constructor_declaration) @function
(compact_constructor_declaration) @function
