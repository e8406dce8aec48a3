-- Adds many messages to the input in one round trip.
--
-- KEYS    input
-- ARGV    an empty plan, then each message as JSON
-- Result  their entry ids

local entries = {}
for index = 2, #ARGV do entries[index - 1] = redis.call('XADD', KEYS[1], '*', 'data', ARGV[index]) end
return entries
