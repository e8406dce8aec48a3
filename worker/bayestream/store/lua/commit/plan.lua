-- The arguments of a commit, which commit.lua describes.
--
-- Gives   plan, with its keys, delivery, limits and parts; peek, in_steps

local plan = cjson.decode(ARGV[1])
local keys, delivery, limits, parts = plan.keys, plan.delivery, plan.limits, plan.parts

local decoded = {} -- by index in ARGV

-- One step's values, for a check. They are kept for the write that follows.
local function peek(index)
  decoded[index] = cmsgpack.unpack(ARGV[index])
  return decoded[index]
end

local function in_steps(steps, action)
  if not steps then return end
  for index = steps[1], steps[2] do action(decoded[index] or cmsgpack.unpack(ARGV[index])) end
end
