#include "system.h"

enum { EXIT = 1, READ = 3, WRITE = 4, OPEN = 5, LSEEK = 19, OLD_MMAP = 90 }; // system calls
enum { READ_WRITE = 3, EXECUTE = 4, PRIVATE_ANONYMOUS = 0x22, FIXED = 0x10, LAST_ERROR = 4095 };
enum { STANDARD_OUTPUT = 1, STANDARD_ERROR = 2 };

typedef struct {
    u32 signature;
    u16 machine, section_count;
    u32 unused[3];
    u16 optional_size, flags;
    u32 optional[4], entry_point, bases[2], image_base, versions[6], image_size, headers_size;
} PeHeader;

typedef struct {
    u32 name[2], virtual_size, address, size, offset, unused[4];
} Section;

enum { PE_HEADER_POINTER = 0x3c, PE_SIGNATURE = 0x4550 };

static int system_call(int number, u32 first, u32 second, u32 third) {
    __asm__ volatile("int $0x80" : "+a"(number) : "b"(first), "c"(second), "d"(third) : "memory");
    return number;
}

void quit(int status) {
    system_call(EXIT, status, 0, 0);
    __builtin_unreachable();
}

void fail(const char* message) {
    u32 length = 0;
    while (message[length] != 0) ++length;
    system_call(WRITE, STANDARD_ERROR, (u32)message, length);
    quit(1);
}

void write_output(const void* bytes, u32 size) {
    for (u32 done = 0; done < size;) {
        const int written = system_call(WRITE, STANDARD_OUTPUT, (u32)bytes + done, size - done);
        if (written <= 0) fail("live_host: cannot write the output\n");
        done += written;
    }
}

static u32 map(u32 address, u32 size, u32 protection, u32 flags) {
    const u32 arguments[] = {address, size, protection, flags | PRIVATE_ANONYMOUS, -1, 0};
    const u32 result = system_call(OLD_MMAP, (u32)arguments, 0, 0);
    if (result >= (u32)-LAST_ERROR) fail("live_host: cannot map memory\n");
    return result;
}

void* map_memory(u32 size, u32 alignment) {
    return (void*)((map(0, size + alignment - 1, READ_WRITE, 0) + alignment - 1) & -alignment);
}

static void read_at(int file, u32 offset, void* to, u32 size) {
    if (system_call(LSEEK, file, offset, 0) < 0 || system_call(READ, file, (u32)to, size) != (int)size) {
        fail("live_host: the executable is cut short\n");
    }
}

// The code patches itself, so all of the image is writable. A section without an offset is zeroed data.
EntryPoint* load_image(const char* path) {
    const int file = system_call(OPEN, (u32)path, 0, 0);
    if (file < 0) fail("live_host: cannot open the executable\n");
    u32 header_offset = 0;
    PeHeader header = {0};
    read_at(file, PE_HEADER_POINTER, &header_offset, sizeof header_offset);
    read_at(file, header_offset, &header, sizeof header);
    if (header.signature != PE_SIGNATURE) fail("live_host: the executable is no PE file\n");

    u8* const image = (u8*)map(header.image_base, header.image_size, READ_WRITE | EXECUTE, FIXED);
    read_at(file, 0, image, header.headers_size);
    const Section* const sections =
        (const Section*)(image + header_offset + __builtin_offsetof(PeHeader, optional) + header.optional_size);
    for (const Section* section = sections; section < sections + header.section_count; ++section) {
        if (section->offset != 0) read_at(file, section->offset, image + section->address, section->size);
    }
    return (EntryPoint*)(image + header.entry_point);
}
