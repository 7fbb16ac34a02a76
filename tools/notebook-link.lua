-- Offer each chapter's notebook under its title. after_render.py writes the file.
function Pandoc(doc)
  local name = quarto.doc.input_file:match("chapters[/\\]([^/\\]+)%.qmd$")
  if name then
    local link = '<p class="notebook-link"><i class="bi bi-download"></i> '
      .. '<a href="' .. name .. '.ipynb" download>Download this chapter as a notebook</a></p>'
    doc.blocks:insert(1, pandoc.RawBlock("html", link))
  end
  return doc
end
