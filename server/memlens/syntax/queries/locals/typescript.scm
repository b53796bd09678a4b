; inherits: javascript

[
  (function_type) (constructor_type) (method_signature) (call_signature) (construct_signature)
  (function_signature)
] @scope

[(required_parameter) (optional_parameter)] @pattern
(required_parameter value: (_) @skip)
(optional_parameter value: (_) @skip)

; These parameters declare properties.
(required_parameter [(accessibility_modifier) "readonly"] pattern: (_) @pin)
(optional_parameter [(accessibility_modifier) "readonly"] pattern: (_) @pin)
(enum_declaration) @pin
