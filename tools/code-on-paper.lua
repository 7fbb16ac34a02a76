function CodeBlock(block)
  -- Paper cannot fold. Code that only draws or asserts would bury the text, so it is left out.
  if block.attributes["code-fold"] == "true" then
    return {}
  end
  -- Inside a figure, Typst would centre each line.
  return { pandoc.RawBlock("typst", "#align(left)["), block, pandoc.RawBlock("typst", "]") }
end
