-- Takes, renews or gives up the lease that lets one long operation, or one teacher, run at a time.
--
-- KEYS    lease, and any journal that goes with it
-- ARGV    plan
-- plan    holder, milliseconds
--         step: 'take', 'renew' or 'give up'
-- Result  who holds it afterwards, or false

local plan = cjson.decode(ARGV[1])
local lease, journal = unpack(KEYS)
local holder = redis.call('GET', lease)

if plan.step == 'take' and not holder then
  redis.call('DEL', journal or lease) -- first, so that the SET runs at maxmemory too
  redis.call('SET', lease, plan.holder, 'PX', plan.milliseconds)
elseif holder == plan.holder and plan.step == 'renew' then
  redis.call('PEXPIRE', lease, plan.milliseconds)
elseif holder == plan.holder and plan.step == 'give up' then
  redis.call('DEL', unpack(KEYS))
end
return redis.call('GET', lease)
