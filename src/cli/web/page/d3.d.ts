// d3.d.ts - the parts of D3 5 that the page uses. Debian 12 has no package with D3's own types.

declare namespace d3 {
    interface Selection {
        append(tag: string): Selection;
        attr(name: string, value: string): Selection;
        on(event: string, listener: null): Selection;
        call<Rest extends unknown[]>(action: (selection: Selection, ...rest: Rest) => void,
            ...rest: Rest): Selection;
    }

    interface Scale<Tick> {
        (value: number): number;
        domain(): Tick[];
        domain(ends: [number, number]): this;
        range(ends: [number, number]): this;
        ticks(count: number): Tick[];
    }

    interface Axis {
        (selection: Selection): void;
        tickValues(values: number[]): Axis;
        tickSizeOuter(size: number): Axis;
        tickFormat(format: (value: number) => string): Axis;
    }

    interface Transform {
        y: number;
        translate(x: number, y: number): Transform;
        scale(factor: number): Transform;
        rescaleX(scale: Scale<number>): Scale<number>;
    }

    interface Zoom {
        (selection: Selection): void;
        transform(selection: Selection, transform: Transform): void;
        scaleExtent(ends: [number, number]): Zoom;
        filter(accepts: () => boolean): Zoom;
        on(event: "start" | "zoom", listener: () => void): Zoom;
    }

    /** The browser's event in a filter, and D3's own in a listener. */
    const event: MouseEvent & {transform: Transform; sourceEvent: Event | null};
    const zoomIdentity: Transform;

    function select(element: Element): Selection;
    function scaleLinear(): Scale<number>;
    function scaleTime(): Scale<Date>;
    function axisTop(scale: Scale<Date>): Axis;
    function zoom(): Zoom;
    function min<Item>(items: Item[], value: (item: Item) => number): number | undefined;
    function max<Item>(items: Item[], value: (item: Item) => number): number | undefined;
    function sum<Item>(items: Item[], value: (item: Item) => number): number;
}
