[(method) (singleton_method)] @function
