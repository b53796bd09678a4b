(function_item) @closed
[(block) (closure_expression) (match_arm) (function_type)] @scope

(parameter pattern: (_) @bind)
(closure_parameters (_) @bind)
(let_declaration pattern: (_) @bind) @after
(for_expression pattern: (_) @bind body: (_) @within)
(match_arm pattern: (match_pattern . (_) @bind))
(if_expression condition: (let_condition pattern: (_) @bind) consequence: (_) @within)
(while_expression condition: (let_condition pattern: (_) @bind) body: (_) @within)

[
  (tuple_pattern) (tuple_struct_pattern) (struct_pattern) (field_pattern) (slice_pattern)
  (ref_pattern) (reference_pattern) (mut_pattern) (captured_pattern) (or_pattern)
] @pattern
(tuple_struct_pattern type: (_) @skip)

(scoped_identifier (identifier) @member)
(scoped_type_identifier (identifier) @member)
(macro_invocation macro: (_) @member)
[(label (_) @member) (lifetime (_) @member)]

; A capital marks a constant or a variant, which a pattern matches and does not bind.
((identifier) @pin (#match? @pin "^[A-Z]"))
[(shorthand_field_initializer) (shorthand_field_identifier) (use_declaration)] @pin
(block (function_item name: (_) @pin))
; A macro may read its tokens, and its format string, in any way.
[(token_tree) (macro_definition)] @pin
