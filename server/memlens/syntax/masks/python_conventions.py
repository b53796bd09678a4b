"""Python's conventions for SynPrune, derived from the language reference.

A row is a condition, its consequence, and the tree-sitter pattern that finds the two together.
The capture is the consequence: `@it` is the node, `@last` its last part, `@lead` the white space
before it, and `@line` the line end after it.
"""

# fmt: off
PYTHON_CONVENTIONS: dict[str, list[tuple[str, str, str]]] = {
    "data": [
        ("a list's [", "]", '(list "]" @it)'),
        ("a further item of a list", ",", '(list "," @it)'),
        ("a tuple's (", ")", '(tuple ")" @it)'),
        ("a further item of a tuple", ",", '[(tuple "," @it) (expression_list "," @it)]'),
        ("a set's {", "}", '(set "}" @it)'),
        ("a further item of a set", ",", '(set "," @it)'),
        ("a dictionary's {", "}", '(dictionary "}" @it)'),
        ("a dictionary's key", ":", '(pair ":" @it)'),
        ("a further item of a dictionary", ",", '(dictionary "," @it)'),
        ("a string's opening quote", "its closing quote", "(string_end) @it"),
        ("an f-string's {", "}", '[(interpolation "}" @it) (format_expression "}" @it)]'),
        ("a subscript's [", "]", '[(subscript "]" @it) (type_parameter "]" @it)]'),
        ("a further subscript", ",", '[(subscript "," @it) (type_parameter "," @it)]'),
    ],
    "expression": [
        ("a call's (", ")", '(call (argument_list ")" @it))'),
        ("a further argument", ",", '(call (argument_list "," @it))'),
        ("a keyword argument's name", "=", '(keyword_argument "=" @it)'),
        ("a group's (", ")", '(parenthesized_expression ")" @it)'),
        ("a conditional expression's if", "else", '(conditional_expression "else" @it)'),
        ("lambda", ":", '(lambda ":" @it)'),
        ("a further parameter of a lambda", ",", '(lambda_parameters "," @it)'),
        ("a comprehension's for", "in", '(for_in_clause "in" @it)'),
        ("a list comprehension's [", "]", '(list_comprehension "]" @it)'),
        ("a set or dictionary comprehension's {", "}",
         '[(set_comprehension "}" @it) (dictionary_comprehension "}" @it)]'),
        ("a generator's (", ")", '(generator_expression ")" @it)'),
        ("not after an operand", "in", '"not in" @last'),
    ],
    "simple": [
        ("a simple statement", "a line end",
         "[(expression_statement) (return_statement) (assert_statement) (raise_statement)"
         " (pass_statement) (break_statement) (continue_statement) (delete_statement)"
         " (import_statement) (import_from_statement) (global_statement) (nonlocal_statement)"
         " (type_alias_statement)] @line"),
        ("an import under another name", "as", '(aliased_import "as" @it)'),
        ("from", "import", '(import_from_statement "import" @it)'),
        ("a further imported name", ",",
         '[(import_statement "," @it) (import_from_statement "," @it)]'),
        ("an import's (", ")", '(import_from_statement ")" @it)'),
        ("an assertion's message", ",", '(assert_statement "," @it)'),
        ("an exception's cause", "from", '(raise_statement "from" @it)'),
        ("a further global or nonlocal name", ",",
         '[(global_statement "," @it) (nonlocal_statement "," @it)]'),
        ("a further target", ",",
         '[(pattern_list "," @it) (tuple_pattern "," @it) (list_pattern "," @it)]'),
        ("a target's ( or [", ") or ]", '[(tuple_pattern ")" @it) (list_pattern "]" @it)]'),
        ("a type alias's name", "=", '(type_alias_statement "=" @it)'),
    ],
    "compound": [
        ("a clause's colon", "a line end and an indent", "(block) @lead"),
        ("if", ":", '(if_statement ":" @it)'),
        ("elif", ":", '(elif_clause ":" @it)'),
        ("else", ":", '(else_clause ":" @it)'),
        ("while", ":", '(while_statement ":" @it)'),
        ("for", "in", '(for_statement "in" @it)'),
        ("a for loop's iterable", ":", '(for_statement ":" @it)'),
        ("try", ":", '(try_statement ":" @it)'),
        ("a try block", "except or finally",
         '(try_statement body: (_) . [(except_clause "except" @it)'
         ' (finally_clause "finally" @it)])'),
        ("a named exception", "as", '(except_clause (as_pattern "as" @it))'),
        ("except", ":", '(except_clause ":" @it)'),
        ("finally", ":", '(finally_clause ":" @it)'),
        ("a named context manager", "as", '(with_item (as_pattern "as" @it))'),
        ("a further context manager", ",", '(with_clause "," @it)'),
        ("with", ":", '(with_statement ":" @it)'),
        ("a function's name", "(", '(parameters "(" @it)'),
        ("a method's first parameter", "self",
         '(parameters . (identifier) @it (#eq? @it "self"))'),
        ("a further parameter", ",", '(parameters "," @it)'),
        ("the parameters' (", ")", '(parameters ")" @it)'),
        ("def", ":", '(function_definition ":" @it)'),
        ("a decorator", "a line end", "(decorator (_) @line)"),
        ("a class's bases", ", and )", '(class_definition (argument_list ["," ")"] @it))'),
        ("class", ":", '(class_definition ":" @it)'),
        ("match", ":", '(match_statement ":" @it)'),
        ("a match block", "case", '(case_clause "case" @it)'),
        ("case", ":", '(case_clause ":" @it)'),
    ],
}
# fmt: on
