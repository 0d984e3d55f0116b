#include "harness/trace/cells.hpp"

namespace podlift::harness {

using enum Cell::Kind;

CpuCells cells_of(Place place) {
    constexpr u32 four_bytes = 0xf, eight_tags = 0xff, sixteen_bits = 0xffff;
    CpuCells cells;
    switch (place.kind) {
    case Place::Kind::general: cells[register_byte] = four_bytes << 4 * place.index; break;
    case Place::Kind::flag: cells[flag] = place.index; break;
    case Place::Kind::segment: cells.insert({segment, place.index}); break;
    case Place::Kind::x87_control: cells.insert({x87_control}); break;
    case Place::Kind::x87_status: cells[x87_status] = sixteen_bits; break;
    case Place::Kind::x87_tags: cells[x87_tag] = eight_tags; break;
    case Place::Kind::x87_register: cells.insert({x87_register, place.index}); break;
    default: break;
    }
    return cells;
}

CpuCells cells_that_differ(const Cpu& a, const Cpu& b) {
    CpuCells cells;
    for (u32 number = 0; number < 8; ++number) {
        const auto member = general_registers[number].member;
        for (u32 byte = 4 * number, rest = a.*member ^ b.*member; rest != 0; ++byte, rest >>= 8) {
            if (static_cast<u8>(rest) != 0) cells.insert({register_byte, byte});
        }
        if (a.fpu.registers[number] != b.fpu.registers[number]) cells.insert({x87_register, number});
    }
    cells[flag] = a.flags.pack() ^ b.flags.pack();
    cells[x87_tag] = a.fpu.occupied ^ b.fpu.occupied;
    cells[x87_status] = a.fpu.status ^ b.fpu.status;
    if (a.fpu.control != b.fpu.control) cells.insert({x87_control});
    if (a.ds != b.ds) cells.insert({segment, static_cast<u32>(Segment::ds)});
    if (a.es != b.es) cells.insert({segment, static_cast<u32>(Segment::es)});
    return cells;
}

} // namespace podlift::harness
