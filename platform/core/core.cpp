#include "platform/core/core.hpp"

#include "platform/core/decode/decoder.hpp"
#include "platform/core/engine.hpp"

namespace tracesim::x86 {

Core::Core(const model::Profile& profile, platform::UnitPorts& units)
    : engine_(std::make_unique<Engine>(profile, units))
{
}

Core::~Core() = default;

Registers& Core::registers()
{
    return engine_->cpu().registers;
}

Mmu& Core::mmu()
{
    return engine_->cpu().mmu;
}

void Core::set_system_call_entry(LinearAddress entry)
{
    engine_->cpu().system_call_entry = entry;
}

void Core::watch_instructions(InstructionWatcher watcher)
{
    engine_->watch_instructions(std::move(watcher));
}

void Core::start_twin(TwinWatcher watcher)
{
    engine_->start_twin(std::move(watcher));
}

Cycles Core::twin_now() const
{
    return engine_->twin_now();
}

void Core::watch_stream(StreamWatcher& watcher)
{
    engine_->watch_stream(watcher);
}

void Core::supply_instructions(InstructionSupplier& supplier)
{
    engine_->supply_instructions(supplier);
}

Stop Core::run(u64 instructions)
{
    return engine_->run(instructions);
}

void Core::enter_kernel(LinearAddress handler, const Fault& cause)
{
    engine_->enter_kernel(handler, cause);
}

void Core::return_to_user(LinearAddress target, bool by_iret)
{
    engine_->return_to_user(target, by_iret);
}

void Core::spend(Cycles cycles)
{
    engine_->spend(cycles);
}

void Core::spend_observing(Cycles cycles)
{
    engine_->spend_observing(cycles);
}

Cycles Core::now() const
{
    return engine_->now();
}

u64 Core::instructions_retired() const
{
    return engine_->instructions_retired();
}

model::CpuidResult Core::cpuid(u32 leaf, u32 subleaf) const
{
    return engine_->cpuid(leaf, subleaf);
}

model::EventSet Core::unmodelled_events() const
{
    return engine_->timing().flat ? mispredict_events | timed_load_events | miss_events
                                  : model::EventSet{};
}

std::string Core::describe_instruction()
{
    const LinearAddress start = registers().rip;
    std::vector<std::byte> bytes;
    try {
        for (LinearAddress address = start; address - start < longest_instruction; address += 1) {
            bytes.push_back(mmu().fetch(address).host[address.page_offset()]);
        }
    } catch (const Fault&) {
        // The code ends here, and the instruction may well be shorter than that.
    }
    return disassemble(bytes, start);
}

}  // namespace tracesim::x86
