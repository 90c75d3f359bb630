/* A bare-metal image: loaded at 1 MiB, where linear and physical addresses are the same. */
ENTRY(_start)

PHDRS
{
    text PT_LOAD FLAGS(5);
    data PT_LOAD FLAGS(6);
}

SECTIONS
{
    . = 1M;
    .text : { *(.text .text.*) } :text
    .rodata : { *(.rodata .rodata.*) }
    .note.gnu.build-id : { *(.note.gnu.build-id) }
    .init_array : {
        constructors_start = .;
        KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*) .init_array))
        constructors_end = .;
    }

    . = ALIGN(4K);
    .data : { *(.data .data.* .got .got.*) } :data
    .bss : { *(.bss .bss.* COMMON) }
    image_end = .;

    /DISCARD/ : { *(.eh_frame .note.gnu.property) }
}
