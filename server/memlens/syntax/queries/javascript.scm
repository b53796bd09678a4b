; Also TypeScript and TSX. A function expression takes the name of what it is assigned to.
[
  (function_declaration)
  (generator_function_declaration)
  (method_definition)
  (function_expression)
  (generator_function)
  (arrow_function)
] @function

; Called where it stands: (function () { ... })() and (function () { ... }).call(this)
(call_expression
  function: [
    (function_expression) @invoked
    (parenthesized_expression [(function_expression) (arrow_function)] @invoked)
    (member_expression object: (function_expression) @invoked)
    (member_expression
      object: (parenthesized_expression [(function_expression) (arrow_function)] @invoked))
  ])

; Handed to a loader or a test runner: define(function () { ... })
(arguments [(function_expression) (arrow_function)] @callback)
