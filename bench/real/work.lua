-- Tables, strings and closures. Usage: lua work.lua ROUNDS
local function tree(depth)
  if depth == 0 then return {} end
  return { tree(depth - 1), tree(depth - 1) }
end

local function count(node)
  return node[1] and 1 + count(node[1]) + count(node[2]) or 1
end

local lasting, cache, sum = tree(15), {}, 0
for round = 1, tonumber(arg[1]) do
  sum = sum + count(tree(13))
  local words = {}
  for i = 1, 5000 do
    local word = ("w%d-%d"):format(round, i):rep(1 + i % 7)
    words[i] = word
    cache[(round * 7919 + i * 31) % 50000] = function() return #word end
  end
  sum = sum + #table.concat(words, " "):gsub("-", "+")
end
for _, length in pairs(cache) do sum = sum + length() end
print(sum, count(lasting))
