(function_item) @function
