#include "model/parameters/rule_rows.hpp"

#include <array>

namespace tracesim::model {
namespace {

constexpr auto rule_rows = std::to_array<Parameter>({
    choice("PMU-08", "pmu.global_ctrl_at_reset", "general|zero",
           "Which counters GLOBAL_CTRL enables after a reset"),
    choice("PMU-16, PMU-23", "pmu.status_set_bit_63", "fault|accept",
           "What STATUS_SET does with CondChgd"),
    choice("PMU-24", "pmu.reserved_bits", "fault|ignore",
           "What reserved bits do in the event selects, the fixed counters and their control"),
    choice("PMU-24", "pebs.reserved_bits", "fault|ignore", "What reserved bits do in PEBS_ENABLE"),
    choice("PMU-28", "pmu.edge_history", "forget|keep",
           "What becomes of EDGE's last condition when a counter is gated off or reprogrammed"),
    choice("PMU-28", "pmu.edge_without_cmask", "detect|ignore",
           "Whether EDGE with a CMASK of 0 detects the start of any events, or does nothing"),
    choice("PMU-41", "pmu.deprecated_any_thread", "ignore|fault",
           "What the ANY bits do where CPUID calls them deprecated"),
    option("PMU-42", "pmu.condition_changed_at_reset", "CondChgd is set after a reset"),
    option("PMU-42", "pmu.status_set_interrupts",
           "Setting the status bit of a counter with INT through STATUS_SET raises a PMI"),
    choice("PMU-45", "pmi.while_masked", "drop|hold",
           "Whether a PMI that meets a masked LVT entry is lost, or comes at the unmasking"),
    choice("PMU-46", "pmi.freeze_at", "request|delivery",
           "When a PMI freezes the counters and the LBR"),
    choice("PEBS-11", "pebs.with_conditions", "accept|ignore",
           "Whether a counter with ANY, EDGE, INV or CMASK does PEBS, or overflows as a plain one"),
    option("PEBS-16", "pebs.status_clear_disarms",
           "Clearing a counter's status bit between A and C disarms its assist"),
    choice("PEBS-17", "pebs.on_disable", "disarm|stay_armed",
           "Whether an assist is still armed when its PEBS_ENABLE bit is cleared and set again"),
    choice("PEBS-23", "pebs.reloads", "by_format|overflowed|triggers",
           "Which counters an assist clears and reloads; by_format is every overflowed one before "
           "format 3, and the triggers from then on"),
    choice("PEBS-24", "pebs.merge", "instruction|never|armed",
           "Which counters share a record: those that one instruction triggers, none, or all that "
           "are armed when the assist runs"),
    choice("PEBS-27", "pebs.overflow_interrupt_at", "C|A",
           "The step at which a PEBS counter with INT interrupts"),
    choice("PEBS-47", "pebs.undefined_fields", "zero|stale",
           "What the memory fields that an event does not define hold: zero, or their last value"),
    choice("DS-13, BTS-10", "ds.bounds_test", "record_fits|index_below|end_below",
           "When a record is written: index + size <= maximum, index < maximum, or index + size < "
           "maximum"),
    choice("DS-17", "ds.threshold_signals", "every_record|crossing",
           "Which records at or past the threshold interrupt"),
    choice("DS-22", "ds.status_bit_at", "threshold|full|every_record",
           "Which PEBS records set status bit 62; the PMI comes at the threshold in any case"),
    choice("DS-23", "ds.after_skip", "by_cause|stay_armed|disarm",
           "The counters of a skipped assist; by_cause disarms them only under DS-21"),
    choice("BTS-04", "bts.filter_ring", "target|source",
           "Which ring of a ring-changing branch the BTS filter goes by"),
    choice(
        "BTS-07", "bts.wrap_at", "next_record|last_record",
        "Whether a circular index returns to the base before the next record, or after the last"),
    option("BTS-09", "bts.sets_status_bit", "The BTS threshold sets status bit 62"),

    option("QRK-01 (AJ67)", "quirk.pebs_ring_leak",
           "An armed assist is triggered by its event in any ring"),
    option("QRK-01 (AJ68)", "quirk.pebs_late_pmi", "The PEBS threshold signals one record late"),
    option("QRK-01 (AJ69)", "quirk.buffer_status_needs_freeze",
           "Status bit 62 is set only while DEBUGCTL[12] is"),
    option("QRK-01 (AJ106)", "quirk.pebs_no_lbr_freeze",
           "The PEBS threshold does not freeze the LBR"),
    option("QRK-02", "quirk.cpuid_hides_fixed_counters", "CPUID.0AH:EDX is zero"),
    option("QRK-03", "quirk.needs_reset_sequence",
           "Counters 0 to 3 count only the first event that they are given after running their "
           "part of the reset sequence"),
    option("QRK-04", "quirk.unreliable_mispredicts",
           "CPUID.0AH:EBX[6] is set, and event 00:C5 misses all but conditional branches"),
    option("QRK-05, LBR-07", "quirk.lbr_jump_filter_hits_calls",
           "LBR_SELECT[7] also suppresses relative calls, and [6] indirect calls and returns"),
    option("QRK-06", "quirk.pebs_broken", "The assist never arms, as under old microcode"),
    option("QRK-08 (HSW11, BDM11)", "quirk.short_period",
           "Event 01:C0 with a period under 100 writes each record twice"),
    option("QRK-08 (BDM55)", "quirk.period_low_bits",
           "Event 01:C0 with a period that is no multiple of 64 writes each record twice"),
    option("QRK-09", "quirk.early_unmask_pmi",
           "Unmasking the LVT entry before an interrupting counter is rewritten raises a PMI"),
    option("QRK-11", "quirk.lbr_from_sign_extension",
           "In LBR format 4, a write to FROM faults unless bits 62:61 repeat bit 47"),
    option("QRK-15", "quirk.load_latency_needs_auxiliary",
           "A load-latency record has an unknown source unless the auxiliary event is counting"),
    option("QRK-16", "quirk.lbr_junk_at_reset", "After a reset the LBR is on, and holds junk"),
    option("QRK-17", "quirk.far_transfer_overcount",
           "Each far transfer counts as one more instruction and one more branch"),
});

}  // namespace

std::span<const Parameter> rule_parameters()
{
    return rule_rows;
}

}  // namespace tracesim::model
