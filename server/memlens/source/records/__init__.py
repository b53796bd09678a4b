"""The one reader of training data, for the index and for `leaks`.

`containers` gives the rows of a file, and `reading` makes a `Record` of each. A record has all the
texts of its row, which `texts` finds by one rule at any depth and under any name. The names in
`columns` decide only how texts are put together: as code for the index (`code`), or as a trainer
puts them to a model (`views`). A text that neither can take is counted (`unexamined`).
"""
