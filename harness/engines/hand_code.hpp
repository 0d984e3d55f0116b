#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "harness/engines/space.hpp"
#include "lifter/manifest/manifest.hpp"
#include "runtime/hand_call.hpp"

// The user's own functions, as the engines run them.
namespace podlift::harness {

// A function in a compiled hand port. Loading runs the user's code, so do it inside a worker.
class HandCode {
public:
    HandCode() = default;
    // With a `problem` it is of no use, and that says why.
    HandCode(std::filesystem::path library, std::string symbol, std::string problem = "")
        : library_(std::move(library)), symbol_(std::move(symbol)), problem_(std::move(problem)) {}

    const std::filesystem::path& library() const { return library_; }
    const std::string& problem() const { return problem_; }

    // Throws Error.
    HandFunction function() const;

private:
    std::filesystem::path library_;
    std::string symbol_;
    std::string problem_;
    mutable HandFunction function_ = nullptr;
};

// By the import's address.
using ImportBodies = std::map<Address, HandCode>;

// An engine's memory, as a hand port sees it.
class SpaceSurroundings : public Surroundings {
public:
    explicit SpaceSurroundings(Space& memory) : memory_(memory) {}

    Outcome check_load(Address address, u32 size) override;
    Outcome check_store(Address address, u32 size) override;
    u8* host(Address address) override { return memory_.host(address); }

protected:
    ~SpaceSurroundings() = default;

private:
    Space& memory_;
};

// Runs an import's body for an oracle. Throws Error if it crashes, never ends or calls guest code.
Outcome run_import_body(const HandCode& body, const lifter::StubEntry& import, Cpu& cpu, Space& memory);

} // namespace podlift::harness
