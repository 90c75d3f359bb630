#include "model/pebs/pebs_assist.hpp"

#include "model/pebs/period_quirks.hpp"

#include <algorithm>

namespace tracesim::model {

CounterSet PebsAssist::armed_among(CounterSet counters) const
{
    CounterSet armed;
    for (const CounterId counter : enabled_& counters) {
        armed.assign(counter, states_[counter.bit].stage == Stage::armed);
    }
    return armed;
}

u64 PebsAssist::events_since_armed(CounterId counter) const
{
    return pmu_.counter(counter).total() - states_[counter.bit].total_when_armed;
}

void PebsAssist::limit(Horizon& horizon) const
{
    for (const CounterId counter : armed_among(pmu_.running())) {
        if (events_since_armed(counter) == 0) {
            pmu_.counter(counter).limit(horizon, 1);
        } else {
            horizon.cycle = context_.now.cycle;
        }
    }
    if (choices_.leaks_across_rings && !armed_among(pmu_.filtered_out()).empty()) {
        horizon.cycle = context_.now.cycle;
    }
    // One instruction can take a counter through all three steps, so being armed is no warning.
    horizon.registers_before = !context_.profile.has_trap_like_pebs() &&
                               !(enabled_ & (pmu_.running() | pmu_.filtered_out())).empty();
}

// A cycle, or an interrupt, is not an instruction that a record could show. Its trigger waits for
// the next one that retires while the counter runs.
Cycles PebsAssist::retire(const Retirement& step)
{
    if (enabled_.empty() || (step.branch && !step.events.contains(Event::instructions))) {
        return {};
    }
    const CounterSet triggers = triggered_by(step);
    if (triggers.empty()) {
        return {};
    }
    if (choices_.merge != Merge::never) {  // PEBS-24
        const bool all = choices_.merge == Merge::armed;
        return trigger(all ? triggers | armed_among(pmu_.running()) : triggers, step);
    }
    Cycles stall;
    for (const CounterId counter : triggers) {
        if (triggered_by(step).contains(counter)) {  // PEBS-23 may have served it already.
            stall += trigger({counter}, step);
        }
    }
    return stall;
}

CounterSet PebsAssist::triggered_by(const Retirement& instruction) const
{
    CounterSet triggers;
    for (const CounterId counter : armed_among(pmu_.running())) {
        triggers.assign(counter, events_since_armed(counter) != 0);
    }
    if (choices_.leaks_across_rings) {  // QRK-01
        for (const CounterId counter : armed_among(pmu_.filtered_out())) {
            const std::optional<Event> event = pmu_.counter(counter).event();
            triggers.assign(counter, !event || instruction.count(*event) != 0);
        }
    }
    return triggers;
}

// Step C, in the order of PEBS-04.
Cycles PebsAssist::trigger(CounterSet triggers, const Retirement& instruction)
{
    pmu_.raise_overflows_before(*triggers.begin());
    if (!write_record(triggers, instruction)) {
        return {};
    }
    CounterSet served = triggers;
    if (choices_.reloads == Reloads::overflowed ||
        (choices_.reloads == Reloads::by_format && !format_.has_applicable_counters())) {
        served = served | (served_counters() & CounterSet::of(pmu_.global_status()));  // PEBS-23
    }
    const auto surplus_of = [&](CounterId counter) {
        return triggers.contains(counter) ? surplus(counter, instruction) : 0;
    };

    assisted_.clear();
    for (const CounterId id : served) {
        const Counter& counter = pmu_.counter(id);
        const u64 total = counter.total() - surplus_of(id);
        assisted_.push_back({.counter = id,
                             .value = (counter.value() - surplus_of(id)) & counter.mask(),
                             .period = total - states_[id.bit].total_at_last_assist});
        states_[id.bit].total_at_last_assist = total;
    }
    const Cycles cost = assist_cycles_.draw();
    context_.publish(Assisted{triggers, assisted_, instruction.address, cost});

    disarm(served);
    for (const CounterId counter : served) {
        pmu_.clear_overflow(counter);
        pmu_.hold(counter, context_.now.cycle + cost);
        if (!choices_.reloads_at_overflow) {
            reload(counter, surplus_of(counter));  // PEBS-05
        }
    }
    if (!writes_to_trace()) {
        debug_store_.signal(DsBuffer::pebs);
    } else if ((control_ & pebs_control::pmi_after_each_record) != 0) {
        pmu_.interrupt(0, PmiCause::pebs_record);  // PT-113
    }
    for (const CounterId counter : served) {
        if (pmu_.interrupts(counter) && !choices_.interrupts_at_overflow) {
            pmu_.interrupt(0, PmiCause::counter_overflow);  // PEBS-26, PEBS-27
        }
    }
    return cost;
}

bool PebsAssist::write_record(CounterSet triggers, const Retirement& instruction)
{
    const bool adaptive = !(triggers & pmu_.adaptive()).empty();  // PEBS-40
    const std::span<const u8> record =
        format_.build({.instruction = instruction,
                       .triggers = triggers,
                       .global_status = pmu_.global_status(),
                       .memory = memory_of(triggers, instruction),
                       .groups = adaptive ? data_configuration_ : 0,
                       .narrow = !writes_to_trace() && debug_store_.field_size() == sizeof(u32)});
    if (writes_to_trace()) {  // PT-114: the reload happens even if the record is lost.
        if (trace_.take_record(record)) {
            context_.publish(RecordTraced{record.size()});
        } else {
            context_.publish(RecordDropped{triggers, DropReason::trace_off});
        }
        return true;
    }
    const auto append = [&] {
        const DebugStore::Appended appended = debug_store_.append(DsBuffer::pebs, record);
        if (!appended.failure) {
            context_.publish(RecordWritten{appended.address, record.size()});
        }
        return appended.failure;
    };
    if (const std::optional<DropReason> failure = append()) {
        skip(triggers, *failure);
        return false;
    }
    if (is_doubled(triggers)) {
        append();
    }
    return true;
}

// In a merged record, the event that tells most decides.
MemoryFields PebsAssist::memory_of(CounterSet triggers, const Retirement& instruction) const
{
    const Profile& profile = context_.profile;
    MemoryFacility facility = MemoryFacility::none;
    for (const CounterId counter : triggers) {
        if (const EventDefinition* event = pmu_.event_of(counter)) {
            facility = std::max(facility, event->memory);
        }
    }
    MemoryFields fields = memory_fields(profile, facility, instruction);
    if (choices_.source_needs_auxiliary && facility == MemoryFacility::load_latency) {  // QRK-15
        bool counting = false;
        for (const CounterId counter : pmu_.running()) {
            const EventDefinition* event = pmu_.event_of(counter);
            counting |= event != nullptr && profile.mem_loads &&
                        event->encoding() == profile.mem_loads->auxiliary;
        }
        fields.source = counting ? fields.source : 0;
    }
    return fields;
}

// QRK-08
bool PebsAssist::is_doubled(CounterSet triggers)
{
    if (!choices_.doubles_short_periods && !choices_.doubles_odd_periods) {
        return false;
    }
    bool doubled = false;
    for (const CounterId counter : triggers) {
        const EventDefinition* event = pmu_.event_of(counter);
        if (event != nullptr && event->encoding() == period_quirks::event_encoding) {
            const u64 period = programmed_period(counter);
            doubled |= choices_.doubles_short_periods && period_quirks::is_short(period);
            doubled |= choices_.doubles_odd_periods && period_quirks::has_low_bits(period);
        }
    }
    return doubled;
}

// DS-20, DS-21, DS-23
void PebsAssist::skip(CounterSet triggers, DropReason reason)
{
    context_.publish(RecordDropped{triggers, reason});
    const bool out_of_bounds = reason == DropReason::out_of_bounds;
    for (const CounterId counter : triggers) {
        states_[counter.bit].total_when_armed = pmu_.counter(counter).total();
        if (out_of_bounds) {
            pmu_.clear_overflow(counter);
        }
    }
    if (choices_.after_skip == AfterSkip::disarm ||
        (choices_.after_skip == AfterSkip::by_cause && out_of_bounds)) {
        disarm(triggers);
    }
}

// The instruction's events after the triggering one, which belong to the next period.
u64 PebsAssist::surplus(CounterId id, const Retirement& instruction) const
{
    const Counter& counter = pmu_.counter(id);
    if (counter.ticks() || !counter.event() || events_since_armed(id) == 0 ||
        states_[id.bit].timing == Timing::imprecise) {
        return 0;
    }
    return std::min(events_since_armed(id) - 1, instruction.count(*counter.event()));
}

void PebsAssist::reload(CounterId counter, u64 surplus)
{
    if (const std::optional<u64> value = reset_value(counter)) {
        pmu_.load(counter, *value, surplus);
    }
}

}  // namespace tracesim::model
