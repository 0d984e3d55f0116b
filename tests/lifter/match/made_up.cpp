#include "tests/lifter/match/made_up.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace podlift::testing {
namespace {

using enum MadeUpInstruction::Operand;

std::vector<u32> shuffled(std::vector<u32> numbers, u32 run, std::mt19937& random) {
    std::vector<u32> starts, order;
    for (u32 start = 0; start < numbers.size(); start += run) starts.push_back(start);
    std::ranges::shuffle(starts, random);
    for (const u32 start : starts) {
        for (u32 i = start; i < numbers.size() && i - start < run; ++i) order.push_back(numbers[i]);
    }
    return order;
}

} // namespace

MadeUpProgram::MadeUpProgram(u32 routine_count, u32 seed)
    : random(seed), first_routines(routine_count), global_count(routine_count) {
    for (u32 number = 0; number < routine_count; ++number) {
        MadeUpRoutine& routine = routines[number];
        if (number % 8 != 7) {
            routine.resize(20 + pick(80));
            std::ranges::generate(routine, [this] { return instruction(); });
            continue;
        }
        routine = routines[pick(number)];
        if (pick(2) == 0) continue;
        for (MadeUpInstruction& instruction : routine) instruction.number = pick(routine_count);
    }
}

MadeUpInstruction MadeUpProgram::instruction() {
    const u8 reg = pick(4) << 3, other = pick(4), small = pick(16) * 4, operation = pick(8) << 3;
    const auto byte = [](unsigned value) { return static_cast<u8>(value); };
    switch (pick(24)) {
    case 0: return {{0xe8}, callee, pick(first_routines * 3 / 4)};
    case 1: return {{0x8b, byte(5 | reg)}, global, pick(global_count)};
    case 2: return {{0x89, byte(5 | reg)}, global, pick(global_count)};
    case 3:
    case 4: return {{byte(0x70 | pick(16)), 1, byte(0x40 | other)}}; // a branch over an inc
    case 5:
    case 6: return {{byte(0xb8 | other), small, 0, 0, 0}};
    default: break;
    }
    switch (pick(4)) {
    case 0: return {{byte(3 | operation), byte(0xc0 | reg | other)}};
    case 1: return {{0x83, byte(0xc0 | operation | other), small}};
    case 2: return {{0x8b, byte(0x44 | reg), 0x24, small}};
    default: return {{0x89, byte(0x46 | reg), small}};
    }
}

void MadeUpProgram::change(u32 number) {
    MadeUpRoutine& routine = routines.at(number);
    routine.insert(routine.begin() + pick(routine.size()), instruction());
    for (u32 removed = pick(3); removed > 0; --removed) routine.erase(routine.begin() + pick(routine.size()));
}

void MadeUpProgram::add_sibling(u32 number) {
    const u32 sibling = std::max(routines.rbegin()->first + 1, first_routines);
    routines[sibling] = routines.at(number);
    change(sibling);
}

void MadeUpProgram::drop(u32 number) {
    if (number >= first_routines * 3 / 4) routines.erase(number);
}

Linked MadeUpProgram::link(u32 run, Address base) {
    std::vector<u32> numbers, globals(global_count);
    for (const auto& [number, routine] : routines) numbers.push_back(number);
    std::iota(globals.begin(), globals.end(), 0);

    Linked linked;
    Bytes code;
    std::vector<std::pair<u32, const MadeUpInstruction*>> operands;
    for (const u32 number : shuffled(numbers, run, random)) {
        linked.routines[number] = base + code.size();
        for (const MadeUpInstruction& instruction : routines[number]) {
            code.insert(code.end(), instruction.bytes.begin(), instruction.bytes.end());
            if (instruction.operand == none) continue;
            operands.emplace_back(code.size(), &instruction);
            code.resize(code.size() + 4);
        }
        code.push_back(0xc3);
        code.resize((code.size() + 3) & ~3, 0x90);
    }
    const u32 code_size = code.size();
    const Address data = base + (code_size | 0xfff) + 1;
    for (Address next = data; const u32 number : shuffled(globals, run, random)) linked.globals[number] = next += 4;
    for (const auto& [offset, instruction] : operands) {
        const u32 value =
            instruction->operand == global
                ? linked.globals[instruction->number]
                : linked.routines.at(instruction->number % (first_routines * 3 / 4)) - (base + offset + 4);
        std::memcpy(&code[offset], &value, 4);
    }
    const u32 data_size = ((4 * global_count + 4) | 0xfff) + 1;
    code.resize(data - base + data_size);
    linked.image.sections = {{"code", base, code_size, true}, {"data", data, data_size}};
    linked.image.segments = {{base, std::move(code), true}};
    return linked;
}

} // namespace podlift::testing
