ENTRY(reset)
SECTIONS
{
    . = 0;
    .text : { KEEP(*(.vectors)) *(.text .text.*) *(.rodata .rodata.*) }
    . = 0x20000000;
    .data : { *(.data .data.*) }
    .bss : { . = ALIGN(4); bss_start = .; *(.bss .bss.* COMMON) . = ALIGN(4); bss_end = .; }
    stack_top = 0x20400000;
    /DISCARD/ : { *(.ARM.exidx* .ARM.extab* .eh_frame .eh_frame_hdr .note*) }
}
