// frames port|unicorn CONTROL_WORD FILE: draws the example's scene, and writes the frame's bytes.
#include <unicorn/unicorn.h>

#include <algorithm>
#include <fstream>
#include <span>
#include <stdexcept>
#include <string>

#include "scene.hpp"

namespace {

using namespace scene;

class PortGame : public Game {
public:
    explicit PortGame(u16 control_word) { cpu.fpu.control = control_word; }
};

// Runs the binary's own instructions. Of the port it uses only the loaded image and the routines' addresses.
class UnicornGame : public Game, podlift::Interceptor {
public:
    explicit UnicornGame(u16 control_word) {
        interceptor = this;
        require(uc_open(UC_ARCH_X86, UC_MODE_32, &unicorn_));
        require(uc_mem_map_ptr(unicorn_, 0, mapped_size, UC_PROT_ALL, memory.host(0)));
        const u16 empty_stack = 0xffff;
        require(uc_reg_write(unicorn_, UC_X86_REG_FPCW, &control_word));
        require(uc_reg_write(unicorn_, UC_X86_REG_FPTAG, &empty_stack));
    }
    ~UnicornGame() { uc_close(unicorn_); }

    bool replace(podlift::Routine routine, podlift::Machine&) override {
        const Address return_to = memory.u32(cpu.esp);
        memory.u32(cpu.esp) = way_out;
        const std::pair<int, u32> values[] = {
            {UC_X86_REG_EAX, cpu.eax}, {UC_X86_REG_EDX, cpu.edx}, {UC_X86_REG_EBX, cpu.ebx}, {UC_X86_REG_ECX, cpu.ecx},
            {UC_X86_REG_ESI, cpu.esi}, {UC_X86_REG_EDI, cpu.edi}, {UC_X86_REG_ESP, cpu.esp}};
        for (const auto& [id, value] : values) require(uc_reg_write(unicorn_, id, &value));
        const std::span routines(port::program.routines, port::program.routine_count);
        const Address entry = std::ranges::find(routines, routine, &podlift::RoutineInfo::code)->address;
        require(uc_emu_start(unicorn_, entry, way_out, 0, 0));
        require(uc_reg_read(unicorn_, UC_X86_REG_EAX, &cpu.eax));
        cpu.eip = return_to;
        return true;
    }

private:
    static constexpr Address way_out = 0x1000;
    static constexpr std::size_t mapped_size = 0x28000000; // the image, and all that the scene allocates

    static void require(uc_err error) {
        if (error != UC_ERR_OK) throw std::runtime_error(uc_strerror(error));
    }

    uc_engine* unicorn_ = nullptr;
};

void write_frame(Game&& game, const char* path) {
    const std::vector<u16> pixels = draw_scene(game);
    std::ofstream(path, std::ios::binary).write(reinterpret_cast<const char*>(pixels.data()), 2 * pixels.size());
}

} // namespace

int main(int argc, char** argv) try {
    if (argc != 4) return 2;
    const auto control_word = static_cast<u16>(std::stoi(argv[2], nullptr, 0));
    if (std::string(argv[1]) == "unicorn") {
        write_frame(UnicornGame(control_word), argv[3]);
    } else {
        write_frame(PortGame(control_word), argv[3]);
    }
} catch (const std::exception& error) {
    std::fprintf(stderr, "frames: %s\n", error.what());
    return 1;
}
