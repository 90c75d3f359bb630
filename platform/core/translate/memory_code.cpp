#include "platform/core/translate/memory_code.hpp"

namespace tracesim::x86 {

// This is the fast path of Mmu::read_value and write_value. A writable page is also readable.
void MemoryCode::look_up(Use use, unsigned bytes)
{
    const TranslationContext& context = out_.context;
    const Mmu::Entry& first = context.cpu.mmu.tlb()[0];
    const auto of_entry = [&](const auto& field) { return out_.at(field, host::rax); };
    const auto record = [&](const MemoryReference& reference) {
        out_.mov(out_.at(reference.linear), host::rsi);
        out_.mov(out_.at(reference.physical), host::rcx);
    };
    static_assert(std::has_single_bit(sizeof(Mmu::Entry)) && std::has_single_bit(Mmu::entries));
    out_.mov(host::eax, host::esi);
    out_.shr(host::eax, std::countr_zero(page_size / sizeof(Mmu::Entry)));
    out_.and_(host::eax, (Mmu::entries - 1) * sizeof(Mmu::Entry));
    out_.lea(host::rcx, host::ptr(host::rsi, static_cast<std::int32_t>(bytes - 1)));
    out_.and_(host::rcx, -static_cast<i64>(page_size));
    out_.or_(host::rcx, out_.at(context.run.ring));
    out_.cmp(host::rcx, of_entry(use == Use::read ? first.read_tag : first.write_tag));
    out_.jne(side_exit());
    out_.mov(host::edi, host::esi);
    out_.and_(host::edi, page_size - 1);
    // With flat timing, only an instruction that is watched can be one that the units see.
    if (!context.timing.flat || context.watched.effects != 0 || context.watched.lists_branches) {
        out_.mov(host::rcx, of_entry(first.frame.address));
        out_.add(host::rcx, host::rdi);
        if (use != Use::write) {
            record(context.cpu.effects.load);
        }
        if (use != Use::read) {
            record(context.cpu.effects.store);
        }
    }
    out_.add(host::rdi, of_entry(first.frame.host));
}

void MemoryCode::effective_address()
{
    const auto& general = out_.context.cpu.registers.general;
    const u64 displacement = instruction_.displacement;
    const bool is_in_base = instruction_.base == no_register;
    if (is_in_base) {
        out_.mov(host::rsi, displacement);
    } else {
        out_.mov(host::rsi, out_.at(general[instruction_.base]));
    }
    // Only an address with no base has a displacement of more than 32 bits.
    const auto rest = static_cast<std::int32_t>(is_in_base ? 0 : displacement);
    if (instruction_.index != no_register) {
        out_.mov(host::rax, out_.at(general[instruction_.index]));
        out_.lea(host::rsi, host::ptr(host::rsi, host::rax, instruction_.scale_shift, rest));
    } else if (rest != 0) {
        out_.add(host::rsi, rest);
    }
    if (instruction_.short_address) {
        out_.mov(host::esi, host::esi);
    }
}

// Only FS and GS can have a base in this core.
void MemoryCode::linear_address()
{
    effective_address();
    if (instruction_.segment == fs || instruction_.segment == gs) {
        out_.add(host::rsi, out_.at(out_.context.cpu.registers.segment_base[instruction_.segment]));
    }
}

host::Mem MemoryCode::access(Use use, unsigned bytes)
{
    effects_ |= (use != Use::write ? u32{Effects::loaded} : 0) |
                (use != Use::read ? u32{Effects::stored} : 0);
    look_up(use, bytes);
    return host::ptr(host::rdi, 0, bytes);
}

}  // namespace tracesim::x86
