#include "game.hpp"

#include <sstream>
#include <stdexcept>

namespace scene {

u32 Game::call(podlift::Routine routine, const Registers& registers, std::initializer_list<u32> stack) {
    podlift::Cpu& cpu = process_.cpu;
    cpu.eax = registers.eax;
    cpu.edx = registers.edx;
    cpu.ebx = registers.ebx;
    cpu.ecx = registers.ecx;
    cpu.esi = registers.esi;
    cpu.edi = registers.edi;
    const podlift::Outcome outcome = process_.call(routine, stack);
    if (outcome.returned()) return cpu.eax;
    std::ostringstream message;
    message << "the port stopped at 0x" << std::hex << cpu.eip << ": " << name_of(outcome.reason);
    throw std::runtime_error(message.str());
}

} // namespace scene
