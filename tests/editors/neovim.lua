-- Usage: nvim --headless --clean -l neovim.lua CONFIG FILE COLUMN. Prints what Neovim sees.
local config, file, column = arg[1], arg[2], tonumber(arg[3])
vim.cmd("filetype on")
dofile(config)
vim.cmd.edit(file)
assert(vim.wait(180000, function() return #vim.diagnostic.get(0) > 0 end), "no diagnostic came")
vim.wait(1000) -- long enough for a diagnostic that is both pushed and pulled to show twice

local client = vim.lsp.get_clients({ name = "memlens" })[1]
vim.api.nvim_win_set_cursor(0, { 1, column })
local position = vim.lsp.util.make_position_params(0, client.offset_encoding)
local hover = client:request_sync("textDocument/hover", position, 60000).result
local line = vim.api.nvim_get_current_line()

local function byte(at)
  return vim.str_byteindex(line, client.offset_encoding, at.character)
end

io.write(vim.json.encode({
  marked = vim.tbl_map(function(d) return line:sub(d.col + 1, d.end_col) end, vim.diagnostic.get(0)),
  hovered = line:sub(byte(hover.range.start) + 1, byte(hover.range["end"])),
  hover = hover.contents.value,
}))
client:stop()
