// Streams Processor Trace through a ToPA table that is much smaller than the trace, and finds every
// turn of the loop in the packets.

#include "firmware_stubs/examples/example.hpp"

namespace tracesim::firmware {
namespace {

constexpr u64 turns = 500'000;
constexpr u64 buffer_size = 16 << 10;

/// Counts the results in TNT packets, and knows just enough of the others to step over them.
class BranchResults final : public TraceSink {
public:
    void trace(std::span<const u8> bytes, bool truncated) override
    {
        gaps += truncated ? 1 : 0;
        total_bytes += bytes.size();
        while (!bytes.empty()) {
            const u64 length = take_packet(bytes);
            if (length == 0 || length > bytes.size()) {
                ++gaps;
                return;
            }
            bytes = bytes.subspan(length);
        }
    }

    u64 taken = 0;
    u64 not_taken = 0;
    u64 gaps = 0;
    u64 total_bytes = 0;

private:
    /// Returns the packet's length, or 0 for one that this trace should not have, such as OVF.
    u64 take_packet(std::span<const u8> bytes)
    {
        const u8 header = bytes[0];
        if (header == 0x00) {  // PAD
            return 1;
        }
        if (header == 0x02) {
            return bytes.size() < 2 ? 0 : take_extended_packet(bytes);
        }
        if ((header & 1) == 0) {  // TNT-8 (PT-33)
            take_results(header >> 1);
            return 1;
        }
        if (header == 0x99) {  // MODE
            return 2;
        }
        // TIP.PGD, TIP, TIP.PGE and FUP have the size of their address in the top bits (PT-35).
        constexpr std::array<u8, 8> lengths = {1, 3, 5, 7, 7, 0, 9, 0};
        const u8 kind = header & 0x1f;
        return kind == 0x01 || kind == 0x0d || kind == 0x11 || kind == 0x1d ? lengths[header >> 5]
                                                                            : 0;
    }

    u64 take_extended_packet(std::span<const u8> bytes)
    {
        switch (bytes[1]) {
        case 0xa3: {  // TNT-64 (PT-34)
            u64 results = 0;
            for (u64 index = 2; index < 8 && index < bytes.size(); ++index) {
                results |= u64{bytes[index]} << (8 * (index - 2));
            }
            take_results(results);
            return 8;
        }
        case 0x82:  // PSB
            return 16;
        case 0x23:  // PSBEND
            return 2;
        case 0x03:  // CBR
            return 4;
        case 0x43:  // PIP
            return 8;
        default:
            return 0;
        }
    }

    /// The highest bit that is set marks the end.
    void take_results(u64 results)
    {
        for (; results > 1; results >>= 1) {
            ++((results & 1) != 0 ? taken : not_taken);
        }
    }
};

}  // namespace

int image_main()
{
    need(discover(hardware()).pt.has_topa(), "Processor Trace with ToPA");
    BranchResults results;
    PtDriver pt(hardware(), results);
    auto handler = [&] { handle_pmi(hardware(), nullptr, &pt); };
    on_pmi(handler);

    // A compressed return would be one more taken result.
    must(pt.open({.control = pt_control::branches | pt_control::no_return_compression,
                  .buffer_size = buffer_size}));
    pt.start();
    run_in_user_mode(count_down, turns);
    pt.stop();

    print_line("bytes of trace: ", results.total_bytes);
    expect("gaps", results.gaps, 0);
    expect("branches taken", results.taken, turns - 1);
    expect("branches not taken", results.not_taken, 1);
    const u64 fills = results.total_bytes / buffer_size;
    expect_between("interrupts", pmi_count(), fills, 2 * fills + 1);
    return 0;
}

}  // namespace tracesim::firmware
