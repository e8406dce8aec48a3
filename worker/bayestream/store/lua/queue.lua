-- What is waiting on one input.
--
-- KEYS    input
-- ARGV    plan
-- plan    group
-- Result  see parts/waiting.lua

return waiting_on(KEYS[1], cjson.decode(ARGV[1]).group, now_ms())
