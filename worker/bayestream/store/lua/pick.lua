-- The members of a sorted set at the given positions.
--
-- KEYS    the set
-- ARGV    an empty plan, then the positions
-- Result  the members, in the order asked

local members = {}
for index = 2, #ARGV do
  members[#members + 1] = redis.call('ZRANGE', KEYS[1], ARGV[index], ARGV[index])[1]
end
return members
