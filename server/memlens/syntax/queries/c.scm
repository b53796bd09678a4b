; Also C++. A body is required, which leaves out `= default` and `= delete`.
(function_definition body: (_)) @function
