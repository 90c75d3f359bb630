#include "model/parameters/rule_rows.hpp"

#include <array>

namespace tracesim::model {
namespace {

constexpr auto pt_rows = std::to_array<Parameter>({
    {
        .name = "pt.psb_period",
        .type = ParameterType::integer,
        .unit = "bytes",
        .minimum = 256,
        .maximum = u64{1} << 26,
        .default_value = "2048",
        .meaning = "The trace between two PSBs at PSBFreq 0, or on a part without that field; each "
                   "step of PSBFreq doubles it",
        .provenance = Provenance::documented,
        .source = "PT-95; PT-99 gives none for parts without PSBFreq",
    },
    {
        .name = "pt.return_stack_depth",
        .type = ParameterType::integer,
        .unit = "calls",
        .maximum = 64,
        .default_value = "64",
        .meaning = "How many calls are remembered for return compression",
        .provenance = Provenance::documented,
        .source = "PT-91; PT-93 allows fewer",
    },
    {
        .name = "pt.buffer_bytes",
        .type = ParameterType::integer,
        .unit = "bytes",
        .maximum = u64{1} << 30,
        .default_value = "4096",
        .ideal_value = "0",
        .meaning =
            "The size of the internal buffer, of which the smallest has 32 bytes; 0 is unbounded",
        .provenance = Provenance::guessed,
        .source = "PT-127 gives no figure",
    },
    {
        .name = "pt.drain_rate",
        .type = ParameterType::integer,
        .unit = "bytes",
        .minimum = 1,
        .maximum = 1'000'000,
        .default_value = "4000",
        .meaning = "How much the internal buffer drains in 1000 cycles",
        .provenance = Provenance::guessed,
        .source = "PT-127 gives no figure; ordinary code stays below this one",
    },
    {
        .name = "pt.recovery_percent",
        .type = ParameterType::integer,
        .unit = "percent",
        .maximum = 50,
        .default_value = "0",
        .meaning = "How full the internal buffer is when an overflow ends",
        .provenance = Provenance::guessed,
        .source = "PT-127 gives no figure",
    },
    {
        .name = "pt.overflow_at",
        .type = ParameterType::integer,
        .unit = "instructions",
        .maximum = u64{1} << 62,
        .default_value = "0",
        .meaning = "Forces one overflow, once this many instructions have retired; 0 forces none",
        .provenance = Provenance::guessed,
        .source = "PT-121",
    },
    {
        .name = "pt.overflow_length",
        .type = ParameterType::integer,
        .unit = "instructions",
        .minimum = 1,
        .maximum = u64{1} << 62,
        .default_value = "100",
        .meaning = "How long the forced overflow lasts",
        .provenance = Provenance::guessed,
        .source = "PT-121",
    },
    {
        .name = "pt.cyc_bits",
        .type = ParameterType::integer,
        .unit = "bits",
        .minimum = 8,
        .maximum = 32,
        .default_value = "32",
        .meaning = "The width of the cycle counter, which sends a CYC of its own before it wraps",
        .provenance = Provenance::guessed,
        .source = "PT-109 gives no figure",
    },
    {
        .name = "pt.single_entry_lead",
        .type = ParameterType::integer,
        .unit = "bytes",
        .maximum = 512,
        .default_value = "256",
        .meaning =
            "How long before its region is full an INT entry interrupts, on a single-entry part",
        .provenance = Provenance::guessed,
        .source = "PT-143: Linux allows for 512",
    },

    {
        .name = "pt.write_through",
        .type = ParameterType::boolean,
        .default_value = "false",
        .ideal_value = "true",
        .meaning = "Whether each packet reaches memory at once, and not in a chunk of 512 bytes",
        .provenance = Provenance::guessed,
        .source = "PT-129 sets no bound on the latency",
    },

    choice("PT-66, HW-03", "pt.ip_compression", "captured|shortest|none|whole",
           "The form of IPs: the shortest of IPBytes 1 to 3, but 3 in a FUP; the shortest of all; "
           "always 3; or always 6"),
    option("PT-66, HW-01", "pt.long_tnt",
           "Results collect in a TNT-64, which goes out as a TNT-8 if they fit in one"),
    option("PT-88, PT-90, HW-01", "pt.deferred_tips", "TIPs wait behind a partly filled TNT"),
    choice("PT-32, PT-66, HW-05", "pt.padding", "none|psb|packets",
           "Where PADs go: nowhere, before each PSB up to an 8-byte boundary, or one after each "
           "packet"),
    choice("PT-80", "pt.conditional_pgd", "target|no_ip",
           "The TIP.PGD of a conditional branch out of the filter range; libipt needs the target"),
    choice("PT-126", "pt.stop_in_overflow", "sent|lost",
           "Whether a TraceStop during an overflow still gets its packet, after the OVF"),
    option("PT-02, PT-118", "pt.event_trace", "A part with PT also has event trace"),
    option("PT-02, PT-94", "pt.tnt_disable", "A part with PT also has TNT disable"),

    option("PT-158", "erratum.bdm70", "A PSB+ just ahead of a TIP.PGE has MODE.Exec and FUP"),
    option("PT-159", "erratum.bdm64",
           "A TIP right before a transaction's abort has the abort's target"),
    option("PT-160", "erratum.skd007", "The CYC ahead of an OVF is cut after its first byte"),
    option("PT-161", "erratum.skd010", "The FUP or TIP.PGE that is owed after an OVF is missing"),
    option("PT-162", "erratum.skd022",
           "A VM entry that clears TraceEn has a FUP before its TIP.PGD"),
    option("PT-163", "erratum.skl014",
           "A direct JMP or CALL out of the filter range gives a TIP.PGD without an IP"),
    option("PT-164", "erratum.skl168", "The CYC just ahead of a PSB is lost"),
    option("PT-165", "erratum.skz84",
           "In a guest, TMA has wrong values and a stray byte follows it"),
    option("PT-166", "erratum.apl11",
           "If TraceEn or ContextEn fell during an overflow, a TIP.PGD follows the OVF"),
    option("PT-167", "erratum.apl12", "A FUP follows an OVF although FilterEn is 0"),
    option("PT-168", "erratum.bdm106", "Setting TraceEn without BranchEn raises #GP"),
    option("PT-169", "erratum.tgl052",
           "A single range of more than 4 KB wraps after its first 4 KB"),
});

}  // namespace

std::span<const Parameter> pt_parameters()
{
    return pt_rows;
}

}  // namespace tracesim::model
