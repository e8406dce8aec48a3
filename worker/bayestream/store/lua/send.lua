-- Adds many messages to the input in one round trip.
--
-- KEYS    input
-- ARGV    an empty plan, then each message's fields as a MessagePack array
-- Result  their entry ids

local entries = {}
for index = 2, #ARGV do
  entries[index - 1] = redis.call('XADD', KEYS[1], '*', unpack(cmsgpack.unpack(ARGV[index])))
end
return entries
