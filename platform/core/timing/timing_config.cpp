#include "platform/core/timing/timing_config.hpp"

#include "model/profiles/cache_parameters.hpp"
#include "model/profiles/core_parameters.hpp"
#include "platform/core/memory/mmu.hpp"
#include "platform/harness/parameters.hpp"
#include "support/text/input_error.hpp"

#include <fmt/format.h>

namespace tracesim::x86 {

namespace {

using parameter::IntegerParameter;

CacheConfig divided(const model::Profile& profile, const IntegerParameter& size,
                    const IntegerParameter& ways, u64 lines, u64 latency)
{
    if (lines % profile.get(ways) != 0) {
        throw InputError(fmt::format("{} gives {} entries, which {}={} does not divide", size.name,
                                     lines, ways.name, profile.get(ways)));
    }
    return {lines, profile.get(ways), latency};
}

CacheConfig cache(const model::Profile& profile, const IntegerParameter& kib,
                  const IntegerParameter& ways, const IntegerParameter& latency)
{
    return divided(profile, kib, ways, profile.get(kib) * 1024 / cache_line_size,
                   profile.get(latency));
}

CacheConfig tlb(const model::Profile& profile, const IntegerParameter& entries,
                const IntegerParameter& ways, u64 latency)
{
    return divided(profile, entries, ways, profile.get(entries), latency);
}

}  // namespace

TimingConfig::TimingConfig(const model::Profile& profile)
    : flat(profile.get(parameter::sim_timing_is_flat)), seed(profile.seed()), seat(profile.seat),
      width(profile.get(parameter::core_width)), window(profile.get(parameter::core_window)),
      mispredict_penalty(profile.get(parameter::core_mispredict_penalty)),
      recovery_cycles(profile.get(parameter::core_recovery_cycles)),
      predictor_bits(profile.get(parameter::core_predictor_bits)),
      return_stack(profile.get(parameter::core_return_stack)),
      fill_buffers(profile.get(parameter::cache_fill_buffers)),
      divide32_latency(profile.get(parameter::core_divide32_latency)),
      divide64_latency(profile.get(parameter::core_divide64_latency)),
      float_add_latency(profile.get(parameter::core_float_add_latency)),
      float_add_ports(profile.get(parameter::core_float_add_ports)),
      float_multiply_latency(profile.get(parameter::core_float_multiply_latency)),
      float_divide_latency(profile.get(parameter::core_float_divide_latency)),
      float_divide_interval(profile.get(parameter::core_float_divide_interval)),
      square_root_latency(profile.get(parameter::core_square_root_latency)),
      float_logic_ports(profile.get(parameter::core_float_logic_ports)),
      vector_multiply_ports(profile.get(parameter::core_vector_multiply_ports)),
      carry_latency(profile.get(parameter::core_carry_latency)),
      indexed_load_penalty(profile.get(parameter::core_indexed_load_penalty)),
      locked_latency(profile.get(parameter::core_locked_latency)),
      alu_ports(profile.get(parameter::core_alu_ports)),
      lea_ports(profile.get(parameter::core_lea_ports)),
      shuffle_ports(profile.get(parameter::core_shuffle_ports)),
      load_ports(profile.get(parameter::core_load_ports)),
      store_ports(profile.get(parameter::core_store_ports)),
      load_buffer(profile.get(parameter::core_load_buffer)),
      forwarding_latency(parameter::core_forwarding_latency.parse(
          profile.text(parameter::core_forwarding_latency.name))),
      blocked_load_penalty(profile.get(parameter::core_blocked_load_penalty)),
      stores_on_load_ports(profile.get(parameter::core_stores_on_load_ports)),
      indexed_micro_fusion(profile.get(parameter::core_indexed_micro_fusion)),
      macro_fusion(profile.get(parameter::core_macro_fusion)),
      move_elimination(profile.get(parameter::core_move_elimination)),
      pairs_are_atomic(profile.get(parameter::core_pairs_are_atomic)),
      counts_string_parts(profile.get(parameter::core_counts_string_parts)),
      fetch_bits(std::countr_zero(profile.get(parameter::core_fetch_bytes))),
      predecode_width(profile.get(parameter::core_predecode_width)),
      prefix_stall(profile.get(parameter::core_prefix_stall)),
      decoders(profile.get(parameter::core_decoders)),
      decode_width(profile.get(parameter::core_decode_width)),
      decode_queue(profile.get(parameter::core_decode_queue)),
      micro_op_cache(profile.get(parameter::core_micro_op_cache)),
      micro_op_cache_width(profile.get(parameter::core_micro_op_cache_width)),
      micro_op_cache_by_line(profile.get(parameter::core_micro_op_cache_by_line)),
      decoder_switch_penalty(profile.get(parameter::core_decoder_switch_penalty)),
      l1_code(cache(profile, parameter::cache_l1i_kib, parameter::cache_l1i_ways,
                    parameter::cache_l1_latency)),
      l1_data(cache(profile, parameter::cache_l1d_kib, parameter::cache_l1d_ways,
                    parameter::cache_l1_latency)),
      l2(cache(profile, parameter::cache_l2_kib, parameter::cache_l2_ways,
               parameter::cache_l2_latency)),
      has_l3(profile.get(parameter::cache_levels) == 3),
      l3(cache(profile, parameter::cache_l3_kib, parameter::cache_l3_ways,
               parameter::cache_l3_latency)),
      l3_is_adaptive(profile.get(parameter::cache_l3_is_adaptive)),
      snoop_penalty(profile.get(parameter::cache_snoop_penalty)),
      hitm_penalty(profile.get(parameter::cache_hitm_penalty)),
      line_tenure(profile.get(parameter::cache_line_tenure)),
      split_penalty(profile.get(parameter::cache_split_penalty)),
      prefetchers_off(profile.get(parameter::cache_prefetchers_off)),
      prefetch_distance(profile.get(parameter::cache_prefetch_distance)),
      prefetch_buffers(profile.get(parameter::cache_prefetch_buffers)),
      memory_latency(profile.get(parameter::cache_memory_latency)),
      l1_tlb(tlb(profile, parameter::tlb_l1_entries, parameter::tlb_l1_ways, 0)),
      l2_tlb(tlb(profile, parameter::tlb_l2_entries, parameter::tlb_l2_ways,
                 profile.get(parameter::tlb_l2_latency))),
      code_tlb(tlb(profile, parameter::tlb_code_entries, parameter::tlb_code_ways, 0)),
      huge_tlb_entries(profile.get(parameter::tlb_huge_entries)),
      page_walk_latency(profile.get(parameter::tlb_walk_latency))
{
    if (const u64 fetch_bytes = profile.get(parameter::core_fetch_bytes);
        !std::has_single_bit(fetch_bytes)) {
        throw InputError(fmt::format("core.fetch_bytes={} is not a power of two", fetch_bytes));
    }
}

}  // namespace tracesim::x86
