-- Applies one change whole, or not at all. Scripts do not roll back, so every check comes first.
-- The files in commit/ stand before this one, and define the steps that it takes.
--
-- KEYS    those that commit/plan.lua names, and then every other that the plan has
-- ARGV    plan, then steps: MessagePack arrays that are short enough for unpack
-- plan    writer: who gives up the lock
--         writes: list of {command, type, key, steps}; absent to only give up the lock
--         parts: by name, those that there are of: entries (ids, ascending), predictions,
--           replies (stream and answer pairs), letters (see `Delivery`), learned (ids),
--           kept (id and answer pairs; each answer gets its number here),
--           asks (those of their ids that are for a teacher), labels (id and label pairs), dropped (ids)
--           Each part, and each write's steps, is the first and last index in ARGV.
--         marks: a character for each kept answer, for their log
--         parent, epoch, lease: what the stamp, the epoch and the lease must still be, if given
--         unfollowed: the writes stay out of the journal
--         frees_memory: run even at maxmemory
--         trims: apply the limits on kept predictions, though none is added
--         bounded_streams: streams to trim, though nothing is added
--         delivery: {stream, group, consumer, held, first, last}
--         grouped_streams, group: streams to take this consumer group from
--         limits: output, replies, reply_ms, dead, stream_bytes, blocks, answers, answer_bytes,
--           answer_log
-- Result  'conflict', 'lost lease' or 'not owner' (an entry was claimed or done). After a success,
--         the list of streams that have yet to be measured or trimmed further.

local function unlock(verdict)
  if plan.writer and redis.call('GET', keys.lock) == plan.writer then redis.call('DEL', keys.lock) end
  return verdict
end

if not plan.writes then return unlock({}) end
if delivery and not owns_every_entry() then return unlock('not owner') end
local lease = redis.call('GET', keys.lease) or ''
if plan.lease and lease ~= plan.lease then return unlock('lost lease') end
local stamps = redis.call('HMGET', keys.head, 'stamp', 'epoch')
if plan.parent and plan.parent ~= (stamps[1] or '') or plan.epoch and plan.epoch ~= (stamps[2] or '') then
  return unlock('conflict')
end
local writes_model = plan.parent and not plan.unfollowed
local is_followed = writes_model and string.sub(lease, 1, 9) == 'following'
local has_early_labels = redis.call('EXISTS', keys.early_labels) == 1
local problem = first_obstacle(is_followed, has_early_labels)
if problem then return unlock(redis.error_reply(problem)) end

-- At maxmemory Redis judges a script by its first write. Waiting entries must still drain.
if delivery then
  local finished = 0
  in_steps(parts.entries, function(ids)
    finished = finished + redis.call('XACK', delivery.stream, delivery.group, unpack(ids))
  end)
  redis.call('HINCRBY', keys.stats, 'finished', finished) -- Both are for losses.lua.
  redis.call('HINCRBY', keys.stats, 'settled:' .. delivery.stream, finished)
elseif plan.frees_memory then
  redis.call('PEXPIRE', keys.lock, 1, 'NX') -- It changes nothing, since a lock has its expiry.
end

for _, stream in ipairs(plan.grouped_streams or {}) do redis.pcall('XGROUP', 'DESTROY', stream, plan.group) end

apply_writes(is_followed)
if writes_model and not is_followed then redis.call('DEL', keys.journal) end -- of a follower that died
send_answers()
if add_letters() then has_early_labels = true end
if has_early_labels then take_up_early_labels() end
local unbounded = bound_streams()
if parts.kept or parts.dropped or plan.trims then update_kept_predictions() end
label_kept_predictions()
return unlock(unbounded)
