#include "runtime/process.hpp"

#include <algorithm>
#include <cstring>
#include <iterator>
#include <new>
#include <span>

#include "runtime/host_memory.hpp"
#include "runtime/thread_cells.hpp"

namespace podlift {
namespace {

constexpr std::size_t reservation = sizeof(PageTables) + (std::size_t{1} << 32) + page_size;
constexpr u32 gap = 0x10000;
constexpr u32 thread_area = 0x8000;
constexpr Address allocation_end = 0xfd000000;

Memory reserve() {
    void* const start = host_memory::reserve(reservation);
    if (start == nullptr) throw std::bad_alloc();
    if (!host_memory::commit(start, sizeof(PageTables))) {
        host_memory::release(start, reservation);
        throw std::bad_alloc();
    }
    return Memory(static_cast<u8*>(start) + sizeof(PageTables));
}

} // namespace

Process::Process(const Program& program) : Machine(program, reserve(), stack_segments_), base_(memory.host(0)) {}

Process::Process(const Program& program, const Image& image, const std::string& binary) : Process(program) {
    PageTables& tables = memory.tables();
    tables.lifted_code = program.code;
    tables.lifted_code_count = program.code_count;
    for (std::size_t i = 0; i < image.area_count; ++i) {
        const Image::Area& area = image.areas[i];
        const u8 as_data = access::read | (area.writable ? access::write : 0);
        tables.map(area.address, area.size, access::execute | (area.readable ? as_data : 0));
    }
    lay_out(image, binary, memory.host(0));
    for (const Range& code : std::span(program.code, program.code_count)) {
        baked_code_.insert(baked_code_.end(), base_ + code.begin, base_ + code.end);
        tables.lifted_code_end = code.end;
    }

    const u32 stack_size = image.thread.stack_size;
    const Address stack = allocate(stack_size);
    cpu.esp = stack + stack_size - page_size;
    cpu.fpu.control = image.control_word;

    tables.map(fs_base, page_size, access::read | access::write);
    memory.u32(thread_cell::handler_chain) = thread_cell::no_handler;
    memory.u32(fs_base + 4) = stack + stack_size;
    memory.u32(fs_base + 8) = stack;
    memory.u32(fs_base + 0x18) = fs_base;
    tables.map(gs_base - thread_area, thread_area + page_size, access::read | access::write);
    memory.u32(gs_base) = gs_base;
    memory.u32(gs_base + 8) = gs_base;
    const Image::Thread& thread = image.thread;
    if (thread.data_size != 0) std::memcpy(memory.host(thread.data), base_ + thread.data_source, thread.data_size);
}

Process::~Process() { host_memory::release(&memory.tables(), reservation); }

Address Process::allocate(u32 size, u32 alignment) {
    const u64 step = alignment > page_size ? alignment : page_size;
    const auto after = [&](u64 used) { return (used + gap + step - 1) / step * step; };
    u64 start = after(free_);
    for (u64 page = start - gap; page < start + size + gap; page += page_size) {
        if (start + size + gap > allocation_end) throw std::bad_alloc();
        if (memory.tables().rights[page / page_size] != access::none) start = after(page + page_size);
    }
    memory.tables().map(static_cast<Address>(start), size, access::read | access::write);
    free_ = static_cast<Address>(start + size);
    return static_cast<Address>(start);
}

std::optional<Address> Process::changed_code() const {
    const PageTables& tables = memory.tables();
    if (checks_memory && !tables.is_code_exposed) return std::nullopt;
    const u8* baked = baked_code_.data();
    for (const Range& code : std::span(tables.lifted_code, tables.lifted_code_count)) {
        const u8* const present = base_ + code.begin;
        const u32 size = code.end - code.begin;
        if (std::memcmp(present, baked, size) != 0)
            return static_cast<Address>(std::mismatch(present, present + size, baked).first - base_);
        baked += size;
    }
    return std::nullopt;
}

Outcome Process::call(Routine routine, std::initializer_list<u32> arguments) {
    if (const auto changed = changed_code()) return {Reason::code_write, *changed};
    const Address caller_esp = cpu.esp;
    const auto size = static_cast<u32>(4 * arguments.size());
    cpu.esp = ((cpu.esp - size) & ~15U) - 4;
    if (!memory.tables().allows(cpu.esp, size + 4, access::write)) return {Reason::memory, cpu.esp};
    memory.u32(cpu.esp) = way_out;
    for (u32 i = 0; i < arguments.size(); ++i) memory.u32(cpu.esp + 4 + 4 * i) = std::data(arguments)[i];
    const u32 handlers = memory.u32(thread_cell::handler_chain);
    const Outcome outcome = run(routine);
    // The records of the handlers that the call has installed lie on a stack that it has abandoned.
    if (!outcome.returned()) memory.u32(thread_cell::handler_chain) = handlers;
    if (const auto changed = changed_code()) return {Reason::code_write, *changed};
    if (outcome.returned()) cpu.esp = caller_esp;
    return outcome;
}

} // namespace podlift
