#include <set>

#include "support/error.hpp"
#include "tests/harness/cases/scripts.hpp"

namespace podlift::testing {
namespace {

using namespace harness;
using Cases = ScriptTest;

TEST_F(Cases, DependOnlyOnTheSeedTheNameAndTheIndex) {
    const std::string inputs =
        "kept[#kept + 1] = tostring(word()); stack(buffer(rand(0, 9999)), #kept, math.random(99))";
    const std::string setup = "kept = {}; u32[pitch] = word()";
    const Case alone = generator(inputs, setup).make(7);
    Generator& used = generator(inputs, setup);
    for (u64 index = 0; index < 20; ++index) EXPECT_EQ(used.make(index).cpu == alone.cpu, index == 7);
    EXPECT_TRUE(same(used.make(7), alone));
    EXPECT_EQ(used.make(0).setup, used.make(1).setup);
    options.seed = 2;
    EXPECT_NE(generator(inputs, setup).make(7).cpu, alone.cpu);
    EXPECT_NE(generator_for("routine.a.address = 0x401100").make(0).cpu.eax,
              generator_for("routine.b.address = 0x401100").make(0).cpu.eax);
}

TEST_F(Cases, SeeLuaAsTheSetUpLeftIt) {
    Generator& cases = generator(R"(
        assert(count() == 1 and #list == 3000 and list[77][1] == "77" and rawget(_G, "fresh") == nil)
        assert(u32[pitch] == 5 and string.upper)
        fresh, string.upper, u32[pitch] = 1, nil, 6
        for i = 1, 3000 do list[i] = ("x"):rep(rand(0, 400)) end
        list[3001] = assert(case ~= 3))",
                                 R"(
        local n = 0
        function count() n = n + 1 return n end
        list, u32[pitch] = {}, 5
        for i = 1, 3000 do list[i] = {tostring(i)}; local garbage = ("y"):rep(i) end)");
    for (u64 index = 0; index < 8; ++index) EXPECT_EQ(error_of([&] { cases.make(index); }) == "no error", index != 3);
}

TEST_F(Cases, StartFromJunkWithAnAlignedStackAndThreadBlocks) {
    Generator& cases = generator_for("[routine.a]\naddress = 0x401100\ncontrol_words = [0x27f, 0x7f]");
    std::set<u32> values, control_words;
    u32 flags = 0;
    for (u64 index = 0; index < 50; ++index) {
        const Case made = cases.make(index);
        values.insert({made.cpu.eax, made.cpu.edi, dword_at(made, made.cpu.esp + 4)});
        control_words.insert(made.cpu.fpu.control);
        flags |= made.cpu.flags.pack();
    }
    EXPECT_EQ(values.size(), 150U);
    EXPECT_THAT(control_words, ElementsAre(0x7f, 0x27f));
    EXPECT_EQ(flags, eflags::arithmetic | eflags::always_set);

    const Case made = cases.make(0);
    EXPECT_EQ(made.cpu.eip, 0x401100U);
    EXPECT_EQ(made.cpu.fpu, x87::State{made.cpu.fpu.control});
    EXPECT_EQ((made.cpu.esp + 4) % 16, 0U);
    EXPECT_EQ(dword_at(made, made.cpu.esp), return_address);
    EXPECT_EQ(dword_at(made, fs_base), 0xffffffff);
    EXPECT_EQ(dword_at(made, fs_base + 4) - dword_at(made, fs_base + 8), 0x100000U);
    EXPECT_LT(dword_at(made, fs_base + 4) - made.cpu.esp, 0x4000U);
    EXPECT_EQ(dword_at(made, fs_base + 0x18), fs_base);
    EXPECT_EQ(dword_at(made, gs_base + 8), gs_base);
}

TEST_F(Cases, TakeAnotherControlWordAndNothingElseFromTheOptions) {
    Case usual = make("reg.eax = word()");
    options.control_word = usual.cpu.fpu.control = 0xe7f;
    EXPECT_TRUE(same(make("reg.eax = word()"), usual));
}

TEST_F(Cases, HoldRegistersArgumentsAndTheX87Stack) {
    const Case junk = make("");
    const Case made = make(R"(reg.ebx = -1; reg.bh = 0x112; reg.dx = reg.bx; stack(-2, "hello"); stack(routine.helper)
                              x87(1, -0.75))",
                           "reg.esi = pitch");
    EXPECT_EQ(made.cpu.ebx, 0xffff12ff);
    EXPECT_EQ(made.cpu.edx, (junk.cpu.edx & 0xffff0000) | 0x12ff);
    EXPECT_EQ(made.cpu.esi, 0x6213acU);
    EXPECT_THAT(bytes_at(made, made.cpu.esp + 4, 16),
                ElementsAre(0xfe, 0xff, 0xff, 0xff, 'h', 'e', 'l', 'l', 'o', 0, 0, 0, 0x00, 0x12, 0x40, 0x00));
    EXPECT_EQ(made.cpu.fpu.st(0), (x87::Float80{0x8000000000000000, 0x3fff}));
    EXPECT_EQ(made.cpu.fpu.st(1), (x87::Float80{0xc000000000000000, 0xbffe}));
    EXPECT_EQ(made.cpu.fpu.occupied, 0xc0);
    EXPECT_EQ(generator("", "", "enter_at = 'helper'").make(0).cpu.eip, 0x401200U);
}

TEST_F(Cases, PutBuffersAgainstUnmappedSpaceAtAddressesThatRepeat) {
    Generator& cases = generator(R"(
        reg.ecx, reg.edx = one(rand(1, 9000), rand(1, 999999)), 1 << rand(0, 20)
        reg.eax, reg.esi, reg.ebx, reg.edi = buffer(rand(1, 4000)), buffer(0), buffer(reg.ecx, reg.edx), buffer(1))");
    for (u64 index = 0; index < 500; ++index) {
        const Case made = cases.make(index);
        const auto& regions = made.memory.regions;
        ASSERT_EQ(regions.size(), 3U);
        EXPECT_EQ(regions[0].address, cases.make(0).memory.regions[0].address);
        EXPECT_EQ(made.cpu.ebx % made.cpu.edx, 0U);
        EXPECT_LT(made.cpu.ebx - regions[1].address, page_size);
        EXPECT_LT(regions[1].address + regions[1].size - (made.cpu.ebx + made.cpu.ecx),
                  std::min(made.cpu.edx, page_size));
        EXPECT_GE(regions[1].address, regions[0].address + regions[0].size + 0x10000);
        EXPECT_GE(regions[2].address, regions[1].address + regions[1].size + 0x10000);
        EXPECT_TRUE(made.cpu.esi > regions[0].address + regions[0].size && made.cpu.esi < regions[1].address);
    }
}

TEST_F(Cases, KeepClearOfTheImage) {
    image = lifter::load_image(zlib_dll, {.base = 0x20100000});
    EXPECT_GT(generator_for("routine.a.symbol = 'crc32'").make(0).setup->regions[0].address, 0x20200000U);
}

TEST_F(Cases, HoldWhatLuaReadBack) {
    Generator& cases = generator(R"(
        local own = buffer(9000)
        for _ = 1, 60 do
            local at = one(own, shared) + rand(0, 8700)
            if chance(0.5) then fill(at, rand(0, 300), word()) else _G[one("u8", "i16", "u32", "i64")][at] = word() end
        end
        reg.eax, reg.ebx = own, shared
        put(0x500000, get(own, 9000) .. get(shared, 9000)))",
                                 "shared = buffer(9000); put(shared + 70, ('ab'):rep(3000))");
    for (u64 index = 0; index < 3; ++index) {
        const Case made = cases.make(index);
        EXPECT_TRUE(bytes_at(made, 0x500000, 9000) == bytes_at(made, made.cpu.eax, 9000));
        EXPECT_TRUE(bytes_at(made, 0x500000 + 9000, 9000) == bytes_at(made, made.cpu.ebx, 9000));
    }
}

TEST_F(Cases, StoreOnlyTheBytesThatLuaStored) {
    const Case made = make("put(0x500ffe, 'abcd'); u8[0x501003] = 0", "u16[pitch] = 0x10203");
    EXPECT_THAT(made.memory.patches, ElementsAre(Patch{0x500ffe, {'a', 'b', 'c', 'd'}}, Patch{0x501003, {0}},
                                                 Patch{made.cpu.esp, {0, 0, 0, 0xfe}}));
    EXPECT_EQ(made.setup->patches.at(0), (Patch{0x6213ac, {3, 2}}));
}

TEST_F(Cases, MarkReadOnlyBuffersAndWatches) {
    const Case made = make("reg.eax = readonly(buffer(8)); u8[reg.eax] = 1; buffer(8); watch('b', reg.eax, 8)",
                           "readonly(buffer(9000) + 5000); watch('a', pitch, 4)");
    EXPECT_FALSE(made.setup->regions.at(1).writable);
    EXPECT_FALSE(made.memory.regions.at(0).writable);
    EXPECT_TRUE(made.memory.regions.at(1).writable);
    EXPECT_THAT(made.watches, ElementsAre(Watch{"a", 0x6213ac, 4}, Watch{"b", made.cpu.eax, 8}));
}

TEST_F(Cases, GiveEachFurtherCallOnlyItsOwnStores) {
    const Case made =
        make("u16[pitch] = 0x102; reg.eax = 5; stack(1); again(); u8[pitch] = u8[pitch]; stack(9); again()");
    ASSERT_EQ(made.next_calls.size(), 2U);
    const Cpu& next = made.next_calls[0].cpu;
    EXPECT_EQ(dword_at(made, made.cpu.esp + 4), 1U);
    EXPECT_EQ(std::tuple(next.eip, next.esp, next.fpu), std::tuple(made.cpu.eip, made.cpu.esp, made.cpu.fpu));
    EXPECT_TRUE(made.cpu.eax == 5 && next.eax != 5 && next.ecx != made.cpu.ecx);
    EXPECT_THAT(made.next_calls[0].patches,
                ElementsAre(Patch{0x6213ac, {2}}, Patch{next.esp, {0, 0, 0, 0xfe, 9, 0, 0, 0}}));
    EXPECT_THAT(made.next_calls[1].patches, ElementsAre(Patch{next.esp, {0, 0, 0, 0xfe}}));
}

TEST_F(Cases, KeepWhatACallChangedApartFromTheStack) {
    std::vector<Case> calls;
    runner = [&](const Case& start, const lifter::RoutineEntry& callee) {
        EXPECT_EQ(callee.name, "helper");
        calls.push_back(start);
        return SetupCallResult{{.edx = 42}, {{start.cpu.eax, {0x55}}, {start.cpu.esp - 4, {1, 2, 3, 4}}}};
    };
    const Case made = make("stack(8); reg.eax = buffer(4); call('helper', {eax = reg.eax})", R"(
        u32[pitch] = 0x11111111
        assert(call("helper", {eax = pitch, ebx = 0, bh = 1, stack = {7}, cw = 0x37f}).edx == 42))");
    ASSERT_EQ(calls.size(), 2U);
    const Cpu& first = calls[0].cpu;
    EXPECT_EQ(std::tuple(first.eip, first.ebx, first.fpu.control), std::tuple(0x401200U, 0x100U, 0x37f));
    EXPECT_EQ(dword_at(calls[0], 0x6213ac), 0x11111111U);
    EXPECT_EQ(dword_at(calls[0], first.esp), return_address);
    EXPECT_EQ(dword_at(calls[0], first.esp + 4), 7U);
    EXPECT_EQ(calls[1].cpu.fpu.control, 0x7f);
    EXPECT_EQ(calls[1].memory.regions, made.memory.regions);
    EXPECT_EQ(dword_at(made, 0x6213ac), 0x11111155U);
    EXPECT_EQ(bytes_at(made, made.cpu.eax, 1)[0], 0x55);
    EXPECT_EQ(dword_at(made, made.cpu.esp + 4), 8U);
    EXPECT_NE(dword_at(made, made.cpu.esp - 4), 0x04030201U);

    runner = [](const Case&, const lifter::RoutineEntry&) -> SetupCallResult { throw Error("it faulted"); };
    EXPECT_THAT(failure("call 'helper'"), HasSubstr(".toml:4: it faulted"));
}

TEST_F(Cases, NeedNoRealBinaryInADryRun) {
    options.dry_run = true;
    passes("check(false, 'no'); u32[8] = 1; assert(u32[8] == 0 and call('helper').eax == 0)");
}

TEST_F(Cases, ComeFromEveryKernel) {
    manifest = lifter::read_manifest(source_dir() / "tests/manifests/kernels.toml");
    for (const lifter::RoutineEntry& entry : manifest.routines) {
        EXPECT_EQ(Generator(image, manifest, entry, options, runner).make(0).memory.regions.size(),
                  entry.name == "transform_axis" ? 3U : 2U);
    }
}

} // namespace
} // namespace podlift::testing
