#pragma once

#include "platform/core/translate/emitter.hpp"

namespace tracesim::x86 {

/// Emits the routines for the common case of the PipelineModel's busiest methods. For any other
/// case, a routine calls the method before it has changed anything. The methods are the reference.
class HitCode {
public:
    static void write_routines(Emitter& emitter);

    template <auto method>
    struct Method {};

    /// Returns the routine to call instead of the method, if there is one for accesses of that
    /// size. It takes the second and third arguments where the method's thunk would.
    static const void* routine(const Routines::Timing& routines,
                               Method<&PipelineModel::load> /*method*/, u32 size)
    {
        return of_size(routines.load, size);
    }

    static const void* routine(const Routines::Timing& routines,
                               Method<&PipelineModel::store> /*method*/, u32 size)
    {
        return of_size(routines.store, size);
    }

    /// Emits PipelineModel::resolve_direction and a return, for the low bits of the branch's
    /// address in R9 and its completion time in R8.
    static void write_direction(Emitter& out, bool taken, Ticks slots);

private:
    static const void* of_size(const Routines::BySize& routines, u32 size)
    {
        const auto shift = static_cast<std::size_t>(std::countr_zero(size));
        return std::has_single_bit(size) && shift < routines.size() ? routines[shift] : nullptr;
    }

    explicit HitCode(Emitter& emitter);

    void write_load(u32 size);
    void write_store(u32 size);
    void find_hit(const MemoryReference& where, u32 size, const asmjit::Label& miss);
    void note_hit();
    void find_store_slots();
    void wait_for_port(Ticks& port, Ticks interval);

    Emitter& out_;
    PipelineModel& model_;
    MemorySystem& memory_;
};

}  // namespace tracesim::x86
