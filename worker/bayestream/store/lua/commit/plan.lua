-- The arguments of a commit, which commit.lua describes.
--
-- Gives   keys; plan, with its delivery, limits and parts; peek, in_steps

local plan = cjson.decode(ARGV[1])
local delivery, limits, parts = plan.delivery, plan.limits, plan.parts
local keys = {
  head = KEYS[1], lock = KEYS[2], lease = KEYS[3], journal = KEYS[4], stats = KEYS[5],
  input = KEYS[6], output = KEYS[7], taught = KEYS[8], dead = KEYS[9], early_labels = KEYS[10],
  answers = KEYS[11], answer_order = KEYS[12], answer_labels = KEYS[13], asks = KEYS[14],
}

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
