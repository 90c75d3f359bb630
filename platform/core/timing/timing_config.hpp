#pragma once

#include "model/profiles/profile.hpp"
#include "platform/core/instruction/cost.hpp"

namespace tracesim::parameter {
enum class Which : u8;
}

namespace tracesim::x86 {

/// The ticks from one use to the next of something that serves that many in a cycle.
constexpr Ticks interval_of(u64 count)
{
    return (ticks_per_cycle + count - 1) / count;
}

/// Which of that many sets holds a line. Most caches have a power of two, which saves a division.
constexpr u64 set_index(u64 line, u64 sets)
{
    return (sets & (sets - 1)) == 0 ? line & (sets - 1) : line % sets;
}

/// A cache, or a TLB whose lines are pages.
struct CacheConfig {
    u64 lines = 0;
    u64 ways = 0;
    u64 latency = 0;
};

/// The profile's core, cache and TLB parameters, read once. Times are in cycles.
struct TimingConfig {
    /// Throws InputError if a cache cannot be divided into its ways, or code into its chunks.
    explicit TimingConfig(const model::Profile& profile);

    Ticks ticks_per_slot() const { return interval_of(width); }

    bool flat;
    u64 seed;
    model::Seat seat;

    u64 width;
    u64 window;
    u64 mispredict_penalty;
    u64 recovery_cycles;
    u64 predictor_bits;
    u64 return_stack;
    u64 fill_buffers;

    u64 divide32_latency;
    u64 divide64_latency;
    u64 float_add_latency;
    u64 float_add_ports;
    u64 float_multiply_latency;
    u64 float_divide_latency;
    u64 float_divide_interval;
    u64 square_root_latency;
    u64 float_logic_ports;
    u64 vector_multiply_ports;
    u64 carry_latency;
    u64 indexed_load_penalty;
    u64 locked_latency;
    u64 alu_ports;
    u64 lea_ports;
    u64 shuffle_ports;
    u64 load_ports;
    u64 store_ports;
    u64 load_buffer;
    model::ParameterValue forwarding_latency;
    u64 blocked_load_penalty;
    parameter::Which stores_on_load_ports;
    parameter::Which indexed_micro_fusion;
    parameter::Which macro_fusion;
    bool move_elimination;
    bool pairs_are_atomic;
    bool counts_string_parts;

    int fetch_bits;  ///< The logarithm of the bytes that the predecoder sees in a cycle.
    u64 predecode_width;
    u64 prefix_stall;
    u64 decoders;
    u64 decode_width;
    u64 decode_queue;
    u64 micro_op_cache;
    u64 micro_op_cache_width;
    bool micro_op_cache_by_line;
    u64 decoder_switch_penalty;

    CacheConfig l1_code;
    CacheConfig l1_data;
    CacheConfig l2;
    bool has_l3;
    CacheConfig l3;
    bool l3_is_adaptive;
    u64 snoop_penalty;
    u64 hitm_penalty;
    u64 line_tenure;
    u64 split_penalty;
    u64 prefetchers_off;
    u64 prefetch_distance;
    u64 prefetch_buffers;
    u64 memory_latency;
    CacheConfig l1_tlb;
    CacheConfig l2_tlb;
    CacheConfig code_tlb;
    u64 huge_tlb_entries;
    u64 page_walk_latency;
};

}  // namespace tracesim::x86
