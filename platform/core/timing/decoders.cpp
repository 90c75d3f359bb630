#include "platform/core/timing/decoders.hpp"

#include "platform/core/timing/micro_op_cache.hpp"

namespace tracesim::x86 {

void Decoders::take(const Instruction& instruction, const TimingConfig& config, Path& path)
{
    if (std::exchange(last_instruction, instruction.address) == instruction.address) {
        return;  // It is a further part of a REP instruction.
    }
    path.was_decoded = true;
    path.predecoder_stall += hold_predecoder();
    predecode(instruction, config);
    path.had_first_decoder = assign_decoder(instruction, config);
    window_micro_ops +=
        std::min<u32>(instruction.cost.decoding.micro_ops, MicroOpCache::micro_ops_in_a_way);
}

// An instruction is marked with the chunk in which it ends. If its opcode lies in the chunk before,
// it takes a place there too.
inline void Decoders::predecode(const Instruction& instruction, const TimingConfig& config)
{
    const Decoding& decoding = instruction.cost.decoding;
    const auto chunk_at = [&](u64 offset) {
        return (instruction.address.value + offset) >> config.fetch_bits;
    };
    const u64 last_chunk = chunk_at(instruction.length - 1U);
    const bool is_full = marks == config.predecode_width;
    if (last_chunk != chunk || is_full) {
        const bool needs_chunk_before =
            chunk == none ? chunk_at(0) != last_chunk
                          : is_full && chunk_at(decoding.opcode_offset) != last_chunk;
        marked += (needs_chunk_before ? 2 : 1) * ticks_per_cycle;
        chunk = last_chunk;
        marks = 0;
    }
    ++marks;
    marked += decoding.has_length_changing_prefix ? config.prefix_stall * ticks_per_cycle : 0;
}

// The decoders take a group of instructions in a cycle. Only its first may have several micro-ops,
// and a branch is its last. Returns whether the instruction has the first decoder.
inline bool Decoders::assign_decoder(const Instruction& instruction, const TimingConfig& config)
{
    constexpr Ticks sequencer_start = 2 * ticks_per_cycle;
    const u32 micro_ops = instruction.cost.decoding.micro_ops;
    const bool starts_group = micro_ops > 1 || micro_ops > free || marked > decoded;
    if (starts_group) {
        decoded = std::max(decoded + ticks_per_cycle, marked);
        // The first decoder leaves the others as many places as the group has micro-ops left.
        free = static_cast<u32>(
            std::min(config.decoders + std::max(micro_ops, 1U) - 1, config.decode_width));
    }
    if (micro_ops > most_micro_ops) {
        decoded += sequencer_start;
    }
    const bool ends_group = (instruction.effects & Effects::branched) != 0;
    free -= ends_group ? free : std::min(micro_ops, free);
    return starts_group && micro_ops != 0;
}

// Behind a serialising instruction the front end starts afresh.
Stretch::Stretch(const Instruction& first)
    : first_(&first), address_(first.address), window_(first.window()), line_(first.line),
      first_end_(first.length - 1)
{
    const Instruction* last = first_;
    while (++size_ < longest && (last->effects & Effects::ends_block) == 0 &&
           last->cost.ordering != Ordering::serialising &&
           (last[1].effects & Effects::new_window) == 0) {
        ++last;
    }
    last_start_ = static_cast<u8>(last->address - address_);
    last_end_ = static_cast<u8>(last_start_ + last->length - 1);
}

void Stretch::rewind(Decoders& decoders, const TimingConfig& config) const
{
    decoders.restart();
    decoders.decoded -= delays_.back() * ticks_per_cycle;
    set_lag(decoders, situation_.lag);
    if (situation_.chunk != Situation::Chunk::none) {
        decoders.chunk =
            first_chunk(config) + (situation_.chunk == Situation::Chunk::another ? 1 : 0);
    }
    if (situation_.repeats) {
        decoders.last_instruction = address_;
    }
    decoders.marks = situation_.marks;
    decoders.free = situation_.free;
    decoders.window_micro_ops -= micro_ops_;
}

void Stretch::learn(const Decoders& before, const TimingConfig& config)
{
    Decoders decoders = before;
    const Ticks start = decoders.decoded;
    decoders.window_micro_ops = 0;
    Decoders::Path path;
    for (unsigned n = 0; n < longest; ++n) {
        if (n < size_) {
            decoders.take(first_[n], config, path);
        }
        delays_[n] = static_cast<u16>((decoders.decoded - start) / ticks_per_cycle);
    }
    lag_ = lag_of(decoders);
    marks_ = static_cast<u8>(decoders.marks);
    free_ = static_cast<u8>(decoders.free);
    micro_ops_ = static_cast<u8>(decoders.window_micro_ops);
}

}  // namespace tracesim::x86
